import { type Dataset, type Definitions, type Pipeline, tablesRead } from '@tidegate/definitions';
import { coverageOf, lineageOf, updateById } from './coverage.policy.js';
import { writerOf } from './read.policy.js';
import type { Outcome, Pass, PublishedVersion, ReadPlan, Situation, Update, WaiverNote } from './update.record.js';

/** What the update with this id leaves behind, if it reads as planned and its tables end at these versions. */
export function outcomeOf(
  situation: Situation,
  plan: ReadPlan,
  id: number,
  versions: Record<string, number>,
  usedWaivers: readonly WaiverNote[] = [],
): Outcome {
  const inheritedWaivers = plan.passes.flatMap(({ outcome }) => outcome.waivers);
  const outcome: Outcome = {
    versions,
    built_from: builtFrom(situation, plan),
    under: [...situation.reader.behind],
    waivers: distinctWaivers([...inheritedWaivers, ...usedWaivers]),
  };
  if (situation.reader.isGate) outcome.pass = passOf(situation, plan, publishedBy(id, versions));
  return outcome;
}

/**
 * Whether other pipelines see only the whole updates of this one. A pass covers all tables of a pipeline that its gate
 * read from, on the grounds that they were made from the same input. After a part of an update they were not.
 */
export function needsWholeUpdate({ pipelines }: Pick<Definitions, 'pipelines'>, pipeline: Pipeline): boolean {
  const isCovered = ({ table }: Dataset) => [...pipelines.values()].some(({ covers }) => covers.has(table));
  return pipeline.isGate || pipeline.datasets.some(isCovered);
}

/** An update that ran only some of its pipeline's datasets. */
interface PartialUpdate {
  ran: readonly Dataset[];
  /** The newest version of each of the pipeline's tables, whether it ran or not. */
  versions: Record<string, number>;
  usedWaivers: readonly WaiverNote[];
}

/** What such an update leaves behind. For the tables that didn't run, what the `last` successful update left still holds. */
export function partialOutcomeOf(
  situation: Situation,
  plan: ReadPlan,
  { ran, versions, usedWaivers }: PartialUpdate,
  last: Outcome | null | undefined,
): Outcome {
  const { reader } = situation;
  const hasRun = (table: string) => ran.some((dataset) => dataset.table === table);
  const written = Object.entries(versions).filter(([table]) => hasRun(table));

  // A version that a failed update committed is on no outcome, so it isn't known which gates it was built behind.
  const isOnNoOutcome = (table: string) => !hasRun(table) && versions[table] !== last?.versions[table];
  const isOwn = (table: string) => reader.datasets.some((dataset) => dataset.table === table);
  const readsUnknownVersion = ran.flatMap(tablesRead).filter(isOwn).some(isOnNoOutcome);
  const under = readsUnknownVersion ? [] : [...reader.behind].filter((gate) => last?.under.includes(gate) ?? true);

  const inheritedWaivers = plan.passes.flatMap(({ outcome }) => outcome.waivers);
  return {
    versions: { ...last?.versions, ...Object.fromEntries(written) },
    built_from: builtFrom({ ...situation, reader: { ...reader, datasets: [...ran] } }, plan, last?.built_from),
    under,
    waivers: distinctWaivers([...(last?.waivers ?? []), ...inheritedWaivers, ...usedWaivers]),
  };
}

function distinctWaivers(notes: readonly WaiverNote[]): WaiverNote[] {
  const byJson = new Map(notes.map((note) => [JSON.stringify(note), note]));
  return [...byJson.values()];
}

/** Marks each table's version with the update that published it. */
function publishedBy(update: number, versions: Record<string, number>): Record<string, PublishedVersion> {
  return Object.fromEntries(Object.entries(versions).map(([table, version]) => [table, { version, update }]));
}

/**
 * The lineage of each of the reader's tables. Datasets are in the order in which they run, so each can use those before
 * it. `earlier` has the lineages of the tables that don't run.
 */
function builtFrom(
  situation: Situation,
  { reads }: ReadPlan,
  earlier: Outcome['built_from'] = {},
): Outcome['built_from'] {
  const lineages = { ...earlier };
  for (const dataset of situation.reader.datasets) {
    const lineage: Record<string, PublishedVersion[]> = {};
    for (const table of tablesRead(dataset)) {
      const read = reads.get(table);
      // A table without a planned read is one of the pipeline's own.
      const sources = read ? { ...lineageOf(situation, table, read), [table]: [read] } : lineages[table];
      addToLineage(lineage, sources ?? {});
    }
    lineages[dataset.table] = lineage;
  }
  return lineages;
}

function addToLineage(lineage: Record<string, PublishedVersion[]>, sources: Record<string, PublishedVersion[]>): void {
  for (const [source, used] of Object.entries(sources)) {
    const known = lineage[source] ?? [];
    const added = used
      .filter(({ update }) => !known.some((each) => each.update === update))
      .map(({ version, update }) => ({ version, update }));
    lineage[source] = [...known, ...added];
  }
}

/** Builds a gate's pass in steps. Each step is nearer to what the gate really judged, and so overrides those before it. */
function passOf(situation: Situation, plan: ReadPlan, ownTables: Record<string, PublishedVersion>): Pass {
  const { reader } = situation;
  const covered: Record<string, PublishedVersion> = {};
  const disputes = new Map<string, string[]>();
  const inheritedPipelines = new Set<string>();
  const coverTablesOf = (id: number) => {
    Object.assign(covered, publishedBy(id, updateById(situation, id).outcome.versions));
  };

  // 1. The gate inherits what the passes that it ran under cover.
  for (const table of reader.covers) {
    const coverage = coverageOf(situation, plan.passes, table);
    if (coverage.kind !== 'uncovered') inheritedPipelines.add(writerOf(situation, table));
    if (coverage.kind === 'covered') covered[table] = coverage.published;
    if (coverage.kind === 'disputed') disputes.set(table, [...coverage.gates, reader.name]);
  }

  // 2. An input between two gates may have been built under an older pass than today's. The oldest one counts.
  const pipelinesRead = new Set([...plan.reads.keys()].map((table) => writerOf(situation, table)));
  const newestFirst = updatesBehindUncoveredInputs(situation, plan)
    .filter(({ pipeline }) => inheritedPipelines.has(pipeline) && !pipelinesRead.has(pipeline))
    .sort((a, b) => b.id - a.id);
  for (const { id } of newestFirst) coverTablesOf(id);

  // 3. The gate covers all tables of the other pipelines that it read from.
  for (const [table, { update }] of plan.reads) {
    if (!inheritedPipelines.has(writerOf(situation, table))) coverTablesOf(update);
  }

  // 4. The gate covers exactly the versions that it read, which settles any dispute about those tables.
  for (const [table, { version, update }] of plan.reads) {
    covered[table] = { version, update };
    disputes.delete(table);
  }

  return {
    holds: { ...covered, ...ownTables },
    disputed: Object.fromEntries(disputes),
    parameters: parametersOfPass(situation, plan),
  };
}

/** The updates that went into the checked inputs whose versions no pass decided. */
function updatesBehindUncoveredInputs(situation: Situation, plan: ReadPlan): Update[] {
  return [...plan.reads]
    .filter(([table, read]) => !read.coveredBy && !situation.reader.unchecked.has(table))
    .flatMap(([table, read]) => Object.values(lineageOf(situation, table, read)).flat())
    .map(({ update }) => updateById(situation, update));
}

/** The values of the parameters that the gate uses, added to those of the passes that it ran under. */
function parametersOfPass({ reader, parameters }: Situation, plan: ReadPlan): Pass['parameters'] {
  const inherited = plan.passes.flatMap(({ outcome }) => Object.entries(outcome.pass?.parameters ?? {}));
  const own = Object.entries(parameters).filter(([name]) => reader.parameters.includes(name));
  return Object.fromEntries([...inherited, ...own]);
}
