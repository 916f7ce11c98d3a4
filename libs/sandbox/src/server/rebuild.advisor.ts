import { required, shortName } from '@tidegate/core';
import { withNewName } from '@tidegate/database';
import {
  type Dataset,
  fileSourceOf,
  replacesRows,
  streamsDownstream,
  streamsTable,
  tablesRead,
  takesDeliveries,
  takesSnapshots,
} from '@tidegate/definitions';
import { isInEffect, type Part, rowsChangedBy, type TableData, versionsSinceRebuild } from '@tidegate/lake';
import { asInput, checkpointBefore, judgedPartOf, loadsOf, queryOver, whyItCannotGoOn } from '@tidegate/pipelines';
import { RUN_DATE } from '@tidegate/sql';
import type { SandboxTools } from '../sandbox.batch.js';
import type { DatasetBuild } from './dataset.build.js';
import type { ProjectSandbox } from './project.sandbox.js';
import { areSameRows } from './row.comparer.js';
import type { Rebuild } from './sandbox.answers.js';
import { keepsEarlierInput, type TablePosition } from './server.inputs.js';
import type { StoredTable } from './stored.table.js';

/** Works out what it takes, after a deploy, for each streaming table to have the rows that the sandbox gave it. */
export class RebuildAdvisor {
  /** By table, what has been found so far. */
  readonly needs = new Map<string, Rebuild>();

  constructor(private readonly sandbox: ProjectSandbox) {}

  /** Call it for each table after those that it reads. Null where the next run is enough. */
  async advise(build: DatasetBuild): Promise<Rebuild | null> {
    const need = await this.needOf(build);
    if (need) this.needs.set(build.dataset.table, need);
    return need ?? null;
  }

  private async needOf(build: DatasetBuild): Promise<Rebuild | undefined> {
    const { tools, scope, standIns, renames } = this.sandbox.context;
    const { dataset, stored } = build;
    const { table } = build.result;
    if (!stored || !table) return undefined;
    const needs_force = await this.losesRows(dataset, stored);
    const own = {
      table: dataset.table,
      version: null,
      job: this.jobFor(dataset),
      dates: null,
      needs_force,
      reason: null,
    };
    const shape = { columns: table.columns, judged: table.judged.columns, stamps: [], uncut: [], open: false };
    const checkpoint = renames.reduce(withNewName, stored.checkpoint);
    const reason = whyItCannotGoOn(dataset, shape, { ...stored, checkpoint }, tools.options.parameters);
    if (reason !== undefined) return { ...own, kind: 'full_refresh', reason };
    if (dataset.kind === 'materialized_view' || takesSnapshots(dataset)) return undefined;

    // A stream follows a rewind of its source, and can't go on after a full refresh of it without having one too.
    const inherited = tablesRead(dataset)
      .filter((source) => streamsTable(dataset, source))
      .flatMap((source) => this.needs.get(source) ?? []);
    const refresh = inherited.find(({ kind }) => kind === 'full_refresh');
    if (refresh) return { ...refresh, reason: refresh.reason && `It streams from ${shortName(refresh.table)}.` };
    if (await build.isUnchanged()) return undefined;
    if (replacesRows(dataset)) return { ...own, kind: 'backfill', dates: datesOf(stored) };
    if (inherited[0] && !scope.changed.has(dataset.table)) return inherited[0];

    const readsNewRows = tablesRead(dataset).some((source) => standIns.has(source));
    if (await this.agreesAt(build, stored)) return undefined;
    const version =
      readsNewRows || !dataset.query.inputs.every(keepsEarlierInput)
        ? undefined
        : await this.lastAgreeingVersion(build, stored);
    return version === undefined ? { ...own, kind: 'full_refresh' } : { ...own, kind: 'rewind', version };
  }

  /** Whether building the table again undoes a replay or a correction, here or downstream, or goes without files that are gone. */
  private async losesRows(dataset: Dataset, stored: StoredTable): Promise<boolean> {
    const { tools, change } = this.sandbox.context;
    const tables = [stored.name, ...streamsDownstream(change.after, [dataset.table])];
    for (const kind of ['replay', 'correct'] as const) {
      if ((await rowsChangedBy(tools.database, kind, tables)).size > 0) return true;
    }
    if (!takesDeliveries(dataset) || !dataset.query.inputs.every(keepsEarlierInput)) return false;
    const sources = dataset.query.inputs.flatMap((input) => fileSourceOf(input) ?? []);
    const listings = await Promise.all(sources.map((source) => tools.loader.sources.list(source)));
    const present = new Set(listings.flat().map(({ path }) => path));
    return (await loadsOf(tools.database, stored.version)).some(
      ({ path, retracted }) => !retracted && !present.has(path),
    );
  }

  /** Of the jobs that run the dataset, the one with the most tasks, which takes a rebuild furthest downstream. */
  private jobFor({ pipeline }: Dataset): string | null {
    const jobs = [...this.sandbox.context.change.after.jobs.values()].filter(({ tasks }) =>
      tasks.some((task) => task.pipeline === pipeline),
    );
    return jobs.sort((a, b) => b.tasks.length - a.tasks.length)[0]?.name ?? null;
  }

  /** The newest version that a rewind can go to, and whose rows the folder's SQL gives too. */
  private async lastAgreeingVersion(build: DatasetBuild, stored: StoredTable): Promise<number | undefined> {
    const { database } = this.sandbox.context.tools;
    const versions = (await versionsSinceRebuild(database, stored.version)).filter(({ version }) =>
      isInEffect(stored.version, version),
    );
    // The position that a table had at one version is on record with the batch that followed.
    const candidates = versions.flatMap((version, index) => {
      const next = versions[index + 1];
      return next?.attempt_id && !version.expired ? [{ version, next: next.version }] : [];
    });

    const agrees = async (index: number) => {
      const { version, next } = required(candidates[index], 'a candidate');
      const checkpoint = await checkpointBefore(database, stored.name, next);
      return checkpoint !== undefined && (await this.agreesAt(build, { version, checkpoint }));
    };
    // Most changes touch the oldest rows too, which are also the quickest to build.
    if (candidates.length === 0 || !(await agrees(0))) return undefined;

    // A stream's earlier rows stay, so the versions that agree come first, and a binary search finds the last of them.
    let lastGood = 0;
    let firstBad = candidates.length;
    while (firstBad - lastGood > 1) {
      const middle = Math.floor((lastGood + firstBad) / 2);
      if (await agrees(middle)) lastGood = middle;
      else firstBad = middle;
    }
    return candidates[lastGood]?.version.version;
  }

  /** Whether the folder's SQL gives the rows that the table had at this position. For AUTO CDC the events count, since it makes its rows again by itself. */
  private async agreesAt(build: DatasetBuild, position: TablePosition): Promise<boolean> {
    const { tools } = this.sandbox.context;
    const { table } = await build.buildUntil(position);
    if (!table) return false;
    const storedPart = (part: Part) => tools.lake.tables.data(tools.database, position.version, part);
    const quarantine = await withTrueCount(tools, await storedPart('quarantine'), true);
    if (quarantine.rows !== table.quarantine.rows) return false;
    const stored = await withTrueCount(tools, await storedPart(judgedPartOf(position.version)), false);
    return areSameRows(tools, stored, table.judged, table.stamps);
  }
}

function datesOf({ checkpoint }: StoredTable): Rebuild['dates'] {
  const dates = (checkpoint.slices ?? []).flatMap(({ parameters }) => parameters[RUN_DATE] ?? []).sort();
  const [from] = dates;
  return from === undefined ? null : { from, to: dates.at(-1) ?? from };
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
