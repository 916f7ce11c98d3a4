/** The time as the product sees it. Leases don't use it: they go by the database's time, which all machines share. */
export interface Clock {
  now(): Date;
}

export const systemClock: Clock = { now: () => new Date() };
