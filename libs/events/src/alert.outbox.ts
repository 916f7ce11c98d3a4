import type { AlertEvent } from '@tidegate/core';
import type { Sql } from '@tidegate/database';
import { type Alert, type AlertFacts, newAlert } from './alert.js';
import { queueDelivery } from './delivery.store.js';

/**
 * How long a failure lasts before it is alerted again. It is a little under a day, so that a nightly job that fails a
 * minute earlier than last night still reminds.
 */
export const REMIND_AFTER_MS = 23.5 * 3_600_000;

/** A destination's subscription to one event of a job. */
export interface Subscription {
  destination: string;
  event: AlertEvent;
  includeRows: boolean;
}

export interface SendOptions {
  /** What to add to the alert for the destinations that may see the values of rows. */
  withRows?: Partial<Alert>;
  /** The destinations that take this event are left out, since they have just been told. */
  unless?: AlertEvent;
}

/** Puts one job's alerts in the outbox, inside the transaction that gives rise to them. */
export class Outbox {
  constructor(
    protected readonly sql: Sql,
    protected readonly job: string,
    protected readonly subscriptions: readonly Subscription[],
    protected readonly now: Date,
  ) {}

  /** Sends each destination one alert, as the first of these events that it takes. It has no values of rows. */
  async sendOnce(events: readonly AlertEvent[], facts: Omit<AlertFacts, 'job' | 'event'>): Promise<void> {
    const told = new Set<string>();
    for (const event of events) {
      const alert = newAlert({ ...facts, event, job: this.job }, this.now);
      for (const { destination } of this.subscriptions.filter((each) => each.event === event)) {
        if (!told.has(destination)) await queueDelivery(this.sql, destination, alert, this.now);
        told.add(destination);
      }
    }
  }

  async send(facts: Omit<AlertFacts, 'job'>, { withRows, unless }: SendOptions = {}): Promise<void> {
    const alert = newAlert({ ...facts, job: this.job }, this.now);
    const alreadyTold = this.subscriptions
      .filter(({ event }) => event === unless)
      .map(({ destination }) => destination);
    for (const { destination, event, includeRows } of this.subscriptions) {
      if (event !== alert.event || alreadyTold.includes(destination)) continue;
      await queueDelivery(this.sql, destination, includeRows ? { ...alert, ...withRows } : alert, this.now);
    }
  }
}
