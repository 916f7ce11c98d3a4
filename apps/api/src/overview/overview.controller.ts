import { Controller, Get, Query } from '@nestjs/common';
import type { RowAccess } from '@tidegate/access';
import { showFailure } from '@tidegate/core';
import { Database, pageOfList, type PageRequest } from '@tidegate/database';
import { continuousJobName } from '@tidegate/definitions';
import { undelivered } from '@tidegate/events';
import { findJob, jobGraph } from '@tidegate/evidence';
import { HealthReader } from '@tidegate/monitoring';
import { DefinitionStore, type Revision } from '@tidegate/revisions';
import { liveWorkers, recentRuns, runHistory, type RunState, unresolvedFailures } from '@tidegate/runs';
import { lateJobs, ScheduleControl } from '@tidegate/schedules';
import type { z } from 'zod';
import { CallerRows } from '../access/auth.guard.js';
import { matchesJobFilter } from '../definitions/job.filter.js';
import { Answers } from '../http/answers.decorator.js';
import { listOf } from '../http/common.schemas.js';
import { Name } from '../http/route.params.js';
import {
  historyRequestSchema,
  jobGraphSchema,
  overviewRequestSchema,
  overviewSchema,
  pastRunSchema,
  workerSchema,
} from './overview.schemas.js';

const RECENT_RUNS = 20;

@Controller()
export class OverviewController {
  constructor(
    private readonly database: Database,
    private readonly definitions: DefinitionStore,
    private readonly schedules: ScheduleControl,
    private readonly health: HealthReader,
  ) {}

  @Get('overview')
  @Answers('viewer', 'Get all that needs attention, and a page of jobs with their last runs', overviewSchema)
  async getOverview(
    @Query({ schema: overviewRequestSchema }) { limit, cursor, ...filter }: z.output<typeof overviewRequestSchema>,
    @CallerRows() rows: RowAccess,
  ) {
    const { database } = this;
    const revision = await this.definitions.current();
    const names = [...revision.jobs.keys()].sort();
    const statusOf = await this.statuses(revision);
    const jobs = names.map(statusOf);
    const wanted = jobs.filter((job) => matchesJobFilter(job, filter)).map(({ name }) => name);
    const { items, next_cursor } = pageOfList(wanted, { limit, cursor }, (name) => name);
    const runs = await recentRuns(database, items, RECENT_RUNS);
    const failedRuns = await unresolvedFailures(database, names);
    return {
      failed_runs: failedRuns.map((run) => ({
        ...run,
        error: run.error && showFailure(run.error, rows.seesEverything),
      })),
      late_jobs: await lateJobs(database, names),
      unhealthy_tables: (await this.health.list()).filter(
        ({ is_late, is_incomplete, is_stale }) => is_late || is_incomplete || is_stale,
      ),
      undelivered_alerts: await undelivered(database),
      workers: (await liveWorkers(database)).length,
      job_tags: countTags(jobs),
      paused_jobs: jobs.filter(({ paused }) => paused).length,
      jobs: {
        items: items.map((name) => ({ ...statusOf(name), runs: runs.filter(({ job }) => job === name) })),
        next_cursor,
      },
    };
  }

  @Get('workers')
  @Answers('viewer', 'List the live workers', listOf(workerSchema))
  async listWorkers() {
    return { items: await liveWorkers(this.database), next_cursor: null };
  }

  @Get('jobs/:name/graph')
  @Answers('viewer', "Get a job's tasks, with its gates and how old each task's tables are", jobGraphSchema)
  async getJobGraph(@Name() name: string) {
    const revision = await this.definitions.current();
    const job = findJob(revision, name);
    const tasks = await jobGraph(this.database, revision, job);
    const statusOf = await this.statuses(revision);
    return { ...statusOf(name), parameters: Object.fromEntries(job.parameters), tasks };
  }

  @Get('jobs/:name/history')
  @Answers('viewer', "List a job's runs with just their tasks' states, newest first", listOf(pastRunSchema))
  listJobHistory(
    @Name() name: string,
    @Query({ schema: historyRequestSchema }) page: PageRequest & { state?: RunState },
  ) {
    return runHistory(this.database, name, page);
  }

  /**
   * Returns a function that gives a job's schedule status, with the continuous pipeline that the job updates, if any.
   */
  private async statuses({ pipelines, jobs }: Revision) {
    const statusOf = await this.schedules.statuses();
    const continuous = [...pipelines.values()].filter(({ intervalMs }) => intervalMs !== undefined);
    return (name: string) => ({
      name,
      description: jobs.get(name)?.description ?? null,
      tags: jobs.get(name)?.tags ?? [],
      on_table_update: [...(jobs.get(name)?.onTableUpdate?.tables.keys() ?? [])],
      continuous: continuous.find((each) => continuousJobName(each.name) === name)?.name ?? null,
      ...statusOf(name),
    });
  }
}

function countTags(jobs: readonly { tags: string[] }[]): { tag: string; jobs: number }[] {
  const counts = new Map<string, number>();
  for (const tag of jobs.flatMap(({ tags }) => tags)) counts.set(tag, (counts.get(tag) ?? 0) + 1);
  return [...counts].map(([tag, count]) => ({ tag, jobs: count })).sort((a, b) => a.tag.localeCompare(b.tag));
}
