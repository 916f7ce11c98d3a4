import { Inject, Injectable } from '@nestjs/common';
import { type Clock, counted, listed, type NoticeEvent, shortName } from '@tidegate/core';
import { Database, type Sql } from '@tidegate/database';
import type { Dataset } from '@tidegate/definitions';
import { type AlertFacts, Outbox, REMIND_AFTER_MS } from '@tidegate/events';
import {
  describeBreach,
  type FlowReport,
  type UpdateContext,
  type VerdictListener,
  violationOf,
} from '@tidegate/pipelines';
import { DefinitionStore, type Revision } from '@tidegate/revisions';
import { CLOCK, Duty, STUCK_AFTER_MS } from '@tidegate/runtime';
import { HealthReader, type TableHealth } from './health.reader.js';
import { clearNotices, raiseNotice } from './notice.store.js';
import { passRateDrop } from './pass-rate.policy.js';
import { recentResults, saveResults } from './result.store.js';
import { schemaChangeNotice } from './schema-change.notice.js';

type Facts = Omit<AlertFacts, 'job' | 'event'>;

/** Queues an alert of one event, about the batch that is being judged. */
type SendAlert = (facts: Facts) => Promise<void>;

/** A job's subscription to an event about the health of its tables. */
interface HealthSubscription {
  job: string;
  destination: string;
  event: 'table_late' | 'table_incomplete';
  includeRows: boolean;
}

const percent = (rate: number) => `${Number(rate.toFixed(2))}%`;
const minute = (iso: string | null) => `${iso?.slice(0, 16).replace('T', ' ') ?? ''} UTC`;

/** Raises the alerts about data that was let through, or didn't come. */
@Injectable()
export class QualityMonitor implements VerdictListener {
  constructor(
    private readonly database: Database,
    private readonly definitions: DefinitionStore,
    private readonly health: HealthReader,
    @Inject(CLOCK) private readonly clock: Clock,
  ) {}

  /** Stores a batch's rule results, and raises the alerts that its job subscribes to. */
  async onVerdict(sql: Sql, context: UpdateContext, report: FlowReport): Promise<void> {
    await saveResults(sql, context, report, this.clock.now());
    const revision = await this.definitions.current(sql);
    const subscriptions = revision.jobs.get(context.job)?.subscriptions ?? [];
    const outbox = new Outbox(sql, context.job, subscriptions, this.clock.now());
    const about = { run_id: context.runId, task: context.task, dataset: report.dataset };
    const sender = (event: NoticeEvent) => (facts: Facts) => outbox.send({ ...about, ...facts, event });
    const hasSubscriber = (wanted: NoticeEvent) => subscriptions.some(({ event }) => event === wanted);

    if (hasSubscriber('schema_changed')) await this.checkSchema(sql, context, report, sender('schema_changed'));
    // A backfill's summary tells of its warnings, and old dates say nothing about today's pass rates or health.
    if (report.state !== 'SUCCESS' || context.isInBackfill) return;
    if (hasSubscriber('quality_warning')) await this.checkThresholds(sql, context, report, sender('quality_warning'));
    if (hasSubscriber('pass_rate_dropped'))
      await this.checkPassRates(sql, context, report, sender('pass_rate_dropped'));
    const dataset = revision.datasets.get(report.dataset);
    if (dataset && report.version !== null && !context.isContinuous) await this.checkHealth(sql, revision, dataset);
  }

  /** Finds the tables that have become late or incomplete as time has passed. Any number can run at once. */
  @Duty({ doing: "checking tables' health", everyMs: 5000, role: 'schedules', stuckAfterMs: STUCK_AFTER_MS.others })
  async pass(): Promise<void> {
    const revision = await this.definitions.current();
    for (const dataset of revision.datasets.values()) {
      if (alertSubscriptionsFor(revision, dataset).length === 0) continue;
      await this.database.transaction((sql) => this.checkHealth(sql, revision, dataset));
    }
  }

  private async checkSchema(sql: Sql, { job }: UpdateContext, report: FlowReport, send: SendAlert) {
    const change = schemaChangeNotice(report);
    if (!change) return;
    const notice = { dataset: report.dataset, job, event: 'schema_changed', rule: change.key } as const;
    if (await raiseNotice(sql, notice, 1, this.clock.now()))
      await send({ summary: change.summary, error: { code: notice.event, message: change.message } });
  }

  private async checkThresholds(sql: Sql, { job }: UpdateContext, report: FlowReport, send: SendAlert) {
    const { dataset, expectations, rows_in } = report;
    const notice = { dataset, job, event: 'quality_warning' } as const;
    const judged = expectations.filter(({ warn_above, status }) => warn_above && status !== 'not_evaluated');
    const warned = judged.filter(({ status }) => status === 'warning');
    const withinThreshold = judged.filter((rule) => !warned.includes(rule)).map(({ name }) => name);
    await clearNotices(sql, notice, withinThreshold);
    let shouldAlert = false;
    for (const { name, failed, passed } of warned) {
      if (await raiseNotice(sql, { ...notice, rule: name }, failed / (failed + passed), this.clock.now()))
        shouldAlert = true;
    }
    if (!shouldAlert) return;
    const message = `${shortName(dataset)} broke ${listed(warned.map((rule) => describeBreach(rule, rows_in)))}. The batch was committed.`;
    await send({
      summary: `${shortName(dataset)}: ${listed(warned.map(({ name }) => name))} crossed the warning threshold`,
      error: { code: notice.event, message },
      violations: await Promise.all(warned.map((rule) => violationOf(sql, report, rule))),
    });
  }

  private async checkPassRates(sql: Sql, { pipeline, job }: UpdateContext, report: FlowReport, send: SendAlert) {
    const { dataset, expectations } = report;
    const notice = { dataset, job, event: 'pass_rate_dropped' } as const;
    const judged = expectations.filter(({ scope, status }) => scope === 'row' && status !== 'not_evaluated');
    const steady: string[] = [];
    for (const rule of judged) {
      const isClean = rule.failed === 0 && rule.passed >= pipeline.monitor.minRows;
      const drop = isClean
        ? 'steady'
        : passRateDrop(await recentResults(sql, dataset, rule, pipeline.monitor.minRows), pipeline.monitor);
      if (drop === 'steady') steady.push(rule.name);
      if (typeof drop === 'string') continue;
      if (!(await raiseNotice(sql, { ...notice, rule: rule.name }, drop.level - drop.rate, this.clock.now()))) continue;
      await send({
        summary: `${shortName(dataset)}: the pass rate of ${rule.name} fell from ${percent(drop.level)} to ${percent(drop.rate)}`,
        error: {
          code: notice.event,
          message: `More than ${percent(drop.floor)} of the rows were expected to pass ${rule.name}.`,
        },
        expected: { actual: drop.rate, min: drop.floor, max: 100 },
        violations: [await violationOf(sql, report, rule)],
      });
    }
    await clearNotices(sql, notice, steady);
  }

  private async checkHealth(sql: Sql, revision: Revision, dataset: Dataset): Promise<void> {
    const subscriptions = alertSubscriptionsFor(revision, dataset);
    if (subscriptions.length === 0) return;
    const health = await this.health.of(dataset, sql);
    for (const event of new Set(subscriptions.map((each) => each.event))) {
      const notice = { dataset: dataset.table, event };
      const facts = event === 'table_late' ? lateTableFacts(health) : incompleteTableFacts(health);
      if (!facts) {
        await clearNotices(sql, notice);
        continue;
      }
      // An incomplete day stays the last one judged until the next update. It gets no reminder a day later.
      if (event === 'table_incomplete' && this.wasUpdatedADayAgo(health)) continue;
      if (!(await raiseNotice(sql, notice, 1, this.clock.now()))) continue;

      const ofEvent = subscriptions.filter((each) => each.event === event);
      for (const job of new Set(ofEvent.map((each) => each.job))) {
        const ofJob = ofEvent.filter((each) => each.job === job);
        const outbox = new Outbox(sql, job, ofJob, this.clock.now());
        await outbox.send({ ...facts, ...notice });
      }
    }
  }

  /** Whether the table's last update is as old as the time between reminders, or older. */
  private wasUpdatedADayAgo({ updated_at }: TableHealth): boolean {
    if (updated_at === null) return false;
    return this.clock.now().getTime() - Date.parse(updated_at) >= REMIND_AFTER_MS;
  }
}

/**
 * The subscriptions to a table's health, from every job that runs its pipeline. If several of the jobs send an event to
 * the same destination, only the first does.
 */
function alertSubscriptionsFor({ jobs }: Revision, { pipeline }: Dataset): HealthSubscription[] {
  const found: HealthSubscription[] = [];
  for (const job of jobs.values()) {
    if (!job.tasks.some((task) => task.pipeline === pipeline)) continue;
    for (const { destination, event, includeRows } of job.subscriptions) {
      if (event !== 'table_late' && event !== 'table_incomplete') continue;
      const isRepeat = found.some((each) => each.destination === destination && each.event === event);
      if (!isRepeat) found.push({ job: job.name, destination, event, includeRows });
    }
  }
  return found;
}

function lateTableFacts({
  is_late,
  table_name,
  updated_at,
  next_update_at,
  late_after,
}: TableHealth): Facts | undefined {
  if (!is_late) return undefined;
  const message = `Its next update was expected at ${minute(next_update_at)}, and by ${minute(late_after)} at the latest.`;
  return {
    summary: `${table_name} is late: it was last updated at ${minute(updated_at)}`,
    error: { code: 'table_late', message },
    expected: { actual: updated_at, min: next_update_at, max: late_after },
  };
}

function incompleteTableFacts({
  is_incomplete,
  table_name,
  day_start,
  row_count,
  expected_min,
  expected_max,
}: TableHealth): Facts | undefined {
  if (!is_incomplete) return undefined;
  const range = `${(expected_min ?? 0).toLocaleString('en-US')} to ${(expected_max ?? 0).toLocaleString('en-US')}`;
  return {
    summary: `${table_name} is incomplete: it got ${counted(row_count ?? 0, 'row')}, where ${range} were expected`,
    error: {
      code: 'table_incomplete',
      message: `That is for the 24 hours from ${minute(day_start)}, compared with the same weekday of earlier weeks.`,
    },
    expected: { actual: row_count, min: expected_min, max: expected_max },
  };
}
