import { type Calendar, type Schedule, slotsAfter } from '@tidegate/definitions';

/** How late a slot can be and still run under `catch_up: none`. */
const GRACE_MS = 60_000;

/** A long outage of a frequent schedule is worked off over several passes. */
const MAX_SLOTS_PER_PASS = 1000;

export interface SlotDecision {
  slot: Date;
  /** `late` and `paused` are the reasons why it doesn't run. */
  action: 'run' | 'late' | 'paused';
}

export interface SlotSituation {
  calendar: Calendar;
  catchUp: Schedule['catchUp'];
  /** Slots up to this moment have been dealt with. */
  after: Date;
  until: Date;
  now: Date;
  /** The last pause, with no end while it lasts. */
  pause: { from: Date; until: Date | null } | null;
  /** How many more runs the job's queue takes. */
  room: number;
}

/** What becomes of the slots that are due, and which slot is the first to be left for later. */
export function decideSlots({ calendar, catchUp, after, until, now, pause, room }: SlotSituation): {
  decisions: SlotDecision[];
  next: Date;
} {
  const slots = slotsAfter(calendar, after);
  const decisions: SlotDecision[] = [];
  let next = slots.next().value;
  for (let runs = 0; next <= until && decisions.length < MAX_SLOTS_PER_PASS;) {
    const slot = next;
    const isPaused = pause !== null && slot > pause.from && slot <= (pause.until ?? now);
    const isPausedNow = pause?.until === null;
    // Catching up on all loses no slot to a full queue or to a later pause: they wait here.
    if (!isPaused && catchUp === 'all' && (isPausedNow || runs++ >= room)) break;
    next = slots.next().value;
    const isLatest = next > until && !isPausedNow;
    const runsNow =
      catchUp === 'all' || (isLatest && (catchUp === 'latest' || now.getTime() - slot.getTime() <= GRACE_MS));
    decisions.push({ slot, action: isPaused ? 'paused' : runsNow ? 'run' : 'late' });
  }
  return { decisions, next };
}
