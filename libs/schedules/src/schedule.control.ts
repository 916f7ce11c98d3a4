import { Inject, Injectable } from '@nestjs/common';
import type { Clock, Problem } from '@tidegate/core';
import { Database, type Page, type PageRequest, type Sql } from '@tidegate/database';
import { type Calendar, type Definitions, type Job, slotsAfter } from '@tidegate/definitions';
import { type Actor, audit } from '@tidegate/events';
import { DefinitionStore } from '@tidegate/revisions';
import { CLOCK } from '@tidegate/runtime';
import { describeCron } from './cron.text.js';
import { isAhead, rewindSchedule } from './schedule.rewinder.js';
import { loadSchedules, lockSchedule, savePause } from './schedule.store.js';
import { listMissedSlots, type MissedSlot } from './slot.store.js';
import { adoptTableTriggers } from './table.watcher.js';

const NEXT_RUNS = 5;

export interface JobStatus {
  paused: boolean;
  /** The schedule in words. */
  schedule_text: string | null;
  next_runs: string[];
}

/** What an operator sees of schedules, and can do to them. */
@Injectable()
export class ScheduleControl {
  constructor(
    private readonly database: Database,
    private readonly definitions: DefinitionStore,
    @Inject(CLOCK) private readonly clock: Clock,
  ) {}

  /** Returns the function that gives a job's status. */
  async statuses(): Promise<(job: string) => JobStatus> {
    const { jobs } = await this.definitions.current();
    const rows = await loadSchedules(this.database);
    return (name) => statusOf(jobs.get(name), rows.get(name)?.paused ?? false, this.clock.now());
  }

  /**
   * Pauses or resumes a job. Only a person starts a paused job, and a deploy doesn't resume it. Resuming also moves a
   * schedule that is ahead of the clock back to now.
   */
  async setPaused(job: string, paused: boolean, actor: Actor): Promise<void> {
    await this.definitions.get('job', job);
    await this.database.transaction((sql) => this.savePaused(sql, job, paused, actor));
  }

  /** Pauses the new jobs that are to start paused, and sets up new table triggers. Call it in the deploy's transaction. */
  async adoptDeploy(sql: Sql, before: Definitions, after: Definitions, actor: Actor): Promise<void> {
    for (const { name, startsPaused } of after.jobs.values()) {
      if (startsPaused && !before.jobs.has(name)) await this.savePaused(sql, name, true, actor);
    }
    await adoptTableTriggers(sql, after);
  }

  /** Warns where a deploy changes the `paused` of a job that is deployed already, and that isn't as it now says. */
  async warnOfLatePauses(sql: Sql, before: Definitions, after: Definitions): Promise<Problem[]> {
    const edited = [...after.jobs.values()].filter(
      ({ name, startsPaused }) => before.jobs.get(name)?.startsPaused === !startsPaused,
    );
    const schedules = edited.length > 0 ? await loadSchedules(sql) : undefined;
    return edited
      .filter(({ name, startsPaused }) => (schedules?.get(name)?.paused ?? false) !== startsPaused)
      .map(({ name, startsPaused }) => ({
        code: 'no_effect',
        message: `In the job ${name}, paused counts only at the job's first deploy. To change it now: tidegate ${startsPaused ? 'pause' : 'resume'} ${name}`,
      }));
  }

  /** A page of the job's slots that got no run, newest first. */
  async missedSlots(job: string, page: PageRequest): Promise<Page<MissedSlot>> {
    await this.definitions.get('job', job);
    return listMissedSlots(this.database, job, page);
  }

  private async savePaused(sql: Sql, job: string, paused: boolean, actor: Actor): Promise<void> {
    const now = this.clock.now();
    let row = await lockSchedule(sql, job);
    if (!paused && isAhead(row, now)) row = await rewindSchedule(sql, row, now, actor);
    if (row.paused === paused) return;
    // If no scheduler has handled the slots of the last pause yet, this pause keeps that one's start.
    const isLastPauseUnhandled = row.next_slot !== null && row.resumed_at !== null && row.next_slot <= row.resumed_at;
    await savePause(sql, job, {
      paused,
      paused_at: paused && !isLastPauseUnhandled ? now : row.paused_at,
      resumed_at: paused ? null : now,
    });
    await audit(sql, actor, paused ? 'job.pause' : 'job.resume', job);
  }
}

function statusOf(job: Job | undefined, paused: boolean, now: Date): JobStatus {
  const calendar = job?.schedule?.calendar;
  if (!calendar) return { paused, schedule_text: null, next_runs: [] };
  const { text, slots } = forecastOf(calendar, now);
  return { paused, schedule_text: text, next_runs: paused ? [] : slots.map((slot) => slot.toISOString()) };
}

/** A calendar in words, with its next slots after the moment `from`. */
interface Forecast {
  text: string;
  from: Date;
  slots: Date[];
}

/** To find a calendar's slots takes about a millisecond, and every open console asks for all of them again and again. */
const FORECASTS = new WeakMap<Calendar, Forecast>();

function forecastOf(calendar: Calendar, now: Date): Forecast {
  const known = FORECASTS.get(calendar);
  if (known && known.from <= now && known.slots.every((slot) => slot > now)) return known;

  const upcoming = slotsAfter(calendar, now);
  const forecast = {
    text: `${describeCron(calendar.cron)} (${calendar.timezone})`,
    from: now,
    slots: Array.from({ length: NEXT_RUNS }, () => upcoming.next().value),
  };
  FORECASTS.set(calendar, forecast);
  return forecast;
}
