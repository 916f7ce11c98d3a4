import { required, shortName } from '@tidegate/core';
import { withNewName } from '@tidegate/database';
import { type Dataset, fileSourceOf, type Input, replacesRows, streamsTable, tablesRead } from '@tidegate/definitions';
import { isInEffect, type Part, type TableData, versionsSinceRebuild } from '@tidegate/lake';
import { asInput, checkpointBefore, judgedPartOf, queryOver, whyItCannotGoOn } from '@tidegate/pipelines';
import { RUN_DATE } from '@tidegate/sql';
import type { SandboxTools } from '../sandbox.batch.js';
import type { DatasetTrial, ProjectSandbox } from './project.sandbox.js';
import { areSameRows } from './row.comparer.js';
import type { Rebuild } from './sandbox.request.js';
import type { StreamPlace } from './server.inputs.js';
import type { StoredTable } from './stored.table.js';

/** Works out what it takes, after a deploy, for each streaming table to have the rows that the sandbox gave it. */
export class RebuildAdvisor {
  private readonly needs = new Map<string, Rebuild>();

  constructor(private readonly sandbox: ProjectSandbox) {}

  /** Call it for each table after those that it reads. Null where the next run is enough. */
  async advise(trial: DatasetTrial): Promise<Rebuild | null> {
    const need = await this.needOf(trial);
    if (need) this.needs.set(trial.dataset.table, need);
    return need ?? null;
  }

  private async needOf(trial: DatasetTrial): Promise<Rebuild | undefined> {
    const { scope, standIns, renames } = this.sandbox;
    const { dataset, stored, table } = trial;
    if (!stored || !table) return undefined;
    const own = { table: dataset.table, version: null, job: this.jobFor(dataset), dates: null, reason: null };
    const shape = { columns: table.columns, judged: table.judged.columns, stamps: [], open: false };
    const reason = whyItCannotGoOn(dataset, shape, {
      ...stored,
      checkpoint: renames.reduce(withNewName, stored.checkpoint),
    });
    if (reason !== undefined) return { ...own, kind: 'full_refresh', reason };
    if (dataset.kind === 'materialized_view') return undefined;

    // A stream follows a rewind of its source, and can't go on after a full refresh of it without having one too.
    const inherited = tablesRead(dataset)
      .filter((source) => streamsTable(dataset, source))
      .flatMap((source) => this.needs.get(source) ?? []);
    const refresh = inherited.find(({ kind }) => kind === 'full_refresh');
    if (refresh) return { ...refresh, reason: refresh.reason && `It streams from ${shortName(refresh.table)}.` };
    if (await trial.isUnchanged()) return undefined;
    if (replacesRows(dataset)) return { ...own, kind: 'backfill', dates: datesOf(stored) };
    if (inherited[0] && !scope.changed.has(dataset.table)) return inherited[0];

    const readsNewRows = tablesRead(dataset).some((source) => standIns.has(source));
    if (await this.agreesAt(trial, stored)) return undefined;
    const version =
      readsNewRows || !dataset.query.inputs.every(keepsEarlierInput)
        ? undefined
        : await this.lastAgreeingVersion(trial, stored);
    return version === undefined ? { ...own, kind: 'full_refresh' } : { ...own, kind: 'rewind', version };
  }

  /** Of the jobs that run the dataset, the one with the most tasks, which takes a rebuild furthest downstream. */
  private jobFor({ pipeline }: Dataset): string | null {
    const jobs = [...this.sandbox.change.after.jobs.values()].filter(({ tasks }) =>
      tasks.some((task) => task.pipeline === pipeline),
    );
    return jobs.sort((a, b) => b.tasks.length - a.tasks.length)[0]?.name ?? null;
  }

  /** The newest version that a rewind can go to, and whose rows the folder's SQL gives too. */
  private async lastAgreeingVersion(trial: DatasetTrial, stored: StoredTable): Promise<number | undefined> {
    const { database } = this.sandbox.tools;
    const versions = (await versionsSinceRebuild(database, stored.version)).filter(({ version }) =>
      isInEffect(stored.version, version),
    );
    // The place that a table had at one version is on record with the batch that followed.
    const candidates = versions.flatMap((version, index) => {
      const next = versions[index + 1];
      return next?.attempt_id && !version.expired ? [{ version, next: next.version }] : [];
    });

    // A stream's earlier rows stay, so the versions that agree come first. The oldest is tried first, since most changes touch it.
    let found: number | undefined;
    let [low, high] = [0, candidates.length - 1];
    for (let index = 0; low <= high; index = Math.ceil((low + high) / 2)) {
      const { version, next } = required(candidates[index], 'a candidate');
      const checkpoint = await checkpointBefore(database, stored.name, next);
      const agrees = checkpoint !== undefined && (await this.agreesAt(trial, { version, checkpoint }));
      if (agrees) [found, low] = [version.version, index + 1];
      else high = index - 1;
    }
    return found;
  }

  /** Whether the folder's SQL gives the rows that the table had at this place. For AUTO CDC the events count, since it makes its rows again by itself. */
  private async agreesAt(trial: DatasetTrial, place: StreamPlace): Promise<boolean> {
    const { tools } = this.sandbox;
    const { table } = await trial.buildUntil(place);
    if (!table) return false;
    const storedPart = (part: Part) => tools.lake.tables.data(tools.database, place.version, part);
    const quarantine = await withTrueCount(tools, await storedPart('quarantine'), true);
    if (quarantine.rows !== table.quarantine.rows) return false;
    const stored = await withTrueCount(tools, await storedPart(judgedPartOf(place.version)), false);
    return areSameRows(tools, stored, table.judged, table.stamps);
  }
}

function datesOf({ checkpoint }: StoredTable): Rebuild['dates'] {
  const dates = (checkpoint.slices ?? []).flatMap(({ parameters }) => parameters[RUN_DATE] ?? []).sort();
  const [from] = dates;
  return from === undefined ? null : { from, to: dates.at(-1) ?? from };
}

/** A database has only its present rows, so it can't be told what an earlier version would have been. */
function keepsEarlierInput(input: Input): boolean {
  return !input.stream || input.kind === 'table' || fileSourceOf(input) !== undefined;
}

/** The files of events and of a quarantine keep their retracted rows, which are left out only as they are read. */
async function withTrueCount(
  { engine, options }: SandboxTools,
  data: TableData,
  isQuarantine: boolean,
): Promise<TableData> {
  if (data.without.length === 0) return data;
  const { rows } = await engine.query(
    queryOver('SELECT count(*) FROM t', { t: asInput(data, isQuarantine) }),
    1,
    options,
  );
  return { ...data, rows: Number(rows[0]?.[0]) };
}
