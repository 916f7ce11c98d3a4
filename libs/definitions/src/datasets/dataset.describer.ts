import type { Shape } from '@tidegate/connectors';
import { type Place, required, sameName, shortName, TidegateError } from '@tidegate/core';
import type { Rule } from '@tidegate/rules';
import {
  canBeCut,
  type Column,
  containsKind,
  findColumn,
  isIntegral,
  isStorable,
  offlineDialect,
  type SqlDialect,
  translateRule,
  typeName,
} from '@tidegate/sql';
import { type Dataset, QUARANTINE_COLUMNS, replacesRows, takesSnapshots } from '../definitions.js';
import { describeRefresh } from '../refresh/refresh.describer.js';
import { currentRows } from './change.queries.js';
import { requireSparkCanRead } from './cluster.linker.js';
import {
  type BoundQuery,
  datasetQuery,
  type DatasetQuery,
  type Flow,
  type Input,
  translateBound,
} from './query.binder.js';

export interface DatasetShape extends Shape {
  /** The columns of the rows that the dataset's rules judge. For AUTO CDC they are those of the events, and not the table's. */
  judged: Column[];
  /** The names of those among them that have only the time of the run, or a random value. */
  stamps: string[];
  /** The names of those among them that are declared as whole numbers or dates, and that no flow gives anything finer. */
  uncut: string[];
}

const namesAndTypes = (columns: readonly Column[]) => columns.map(({ name, type }) => ({ name, type }));

const invalidSql = (message: string, at: Place) => new TidegateError('invalid_sql', message, { at });

/** The query that makes the rows of an AUTO CDC table from its events. Undefined for any other dataset. */
export function changeQuery({ cdc, declared, at }: Dataset, events: readonly Column[]): DatasetQuery | undefined {
  if (!cdc) return undefined;
  const flow = { ...currentRows(cdc, events), name: '', once: false };
  return datasetQuery([flow], { declared, allowsGaps: false, at });
}

/** The columns that a dataset gives for inputs of these shapes. It throws whatever is wrong with a query or a rule. */
export function describeDataset(
  dataset: Dataset,
  shapeOf: (input: Input) => Shape,
  dialect?: SqlDialect,
): DatasetShape {
  const shape = describeView(dataset, shapeOf, dialect);
  requireStorableTypes(dataset, shape);
  return shape;
}

/** Works like `describeDataset`, for a view that isn't stored. */
export function describeView(
  dataset: Dataset,
  shapeOf: (input: Input) => Shape,
  dialect = offlineDialect(dataset.engine),
): DatasetShape {
  if (dataset.engine === 'spark') dataset.query.inputs.forEach(requireSparkCanRead);
  const describe = (query: BoundQuery | DatasetQuery, shapeOfInput = shapeOf) =>
    translateBound(query, (input) => ({ ...shapeOfInput(input), sql: '' }), dialect);

  const given: Column[] = [];
  for (const flow of dataset.query.flows) {
    const ofFlow = describe(flow);
    requireFittingFlow(dataset, flow, ofFlow.streaming);
    given.push(...ofFlow.columns);
  }
  const { columns, open } = describe(dataset.query);
  requireKnownTypes(dataset, { columns, open }, dialect);
  requireFreeNames(dataset, columns);
  for (const rule of dataset.expectations) requireFittingRule(dataset, rule, { columns, open }, dialect);

  requireRefreshPolicy(dataset, shapeOf);

  const judged = namesAndTypes(columns);
  const stamps = columns.filter(({ drift }) => drift === 'stamp').map(({ name }) => name);
  const uncut = uncutColumns(dataset, given);
  if (!dataset.cdc) return { columns: judged, judged, stamps, uncut, open };
  // The columns of an AUTO CDC table can be told only once all those of its events are known.
  if (open) return { columns: [], judged, stamps, uncut, open };
  const changes = required(changeQuery(dataset, judged), 'a query over the events');
  const stored = describe(changes, () => ({ columns: judged, open }));
  return { columns: namesAndTypes(stored.columns), judged, stamps, uncut, open };
}

function uncutColumns({ query }: Dataset, given: readonly Column[]): string[] {
  return query.target.declared.flatMap(({ name, type }) => {
    if (!type || !(isIntegral(type) || type.kind === 'date')) return [];
    return given.some((column) => sameName(column.name, name) && canBeCut(column.type, type)) ? [] : [name];
  });
}

/** A materialized view reads no stream. Each flow of a streaming table reads one, unless it runs only once or replaces rows. */
function requireFittingFlow(dataset: Dataset, flow: Flow, readsStream: boolean | undefined): void {
  const { table, kind, at } = dataset;
  const name = shortName(table);
  if (kind === 'materialized_view') {
    if (!readsStream) return;
    throw invalidSql(`The materialized view ${name} reads a STREAM. Remove STREAM, or make it a STREAMING TABLE.`, at);
  }
  if (takesSnapshots(dataset)) {
    if (!readsStream) return;
    throw invalidSql(
      'A snapshot has all rows each time, and a STREAM only the new ones. Remove STREAM.',
      flow.query.at,
    );
  }
  if (replacesRows(dataset) && !flow.once) {
    if (!flow.replaceWhere) {
      const message = `${name} has a flow with REPLACE WHERE, which would take out what its other flows append. Give each flow a REPLACE WHERE, or a table of its own.`;
      throw invalidSql(message, flow.query.at);
    }
    if (!readsStream) return;
    throw invalidSql('A flow with REPLACE WHERE computes its rows afresh each time. Remove STREAM.', flow.query.at);
  }
  if (readsStream || flow.once) return;
  if (flow.name) {
    const message = `The flow ${flow.name} reads no stream. Write FROM STREAM(...), or INSERT INTO ONCE.`;
    throw invalidSql(message, flow.query.at);
  }
  const message = `The streaming table ${name} reads no stream. Write FROM STREAM(...), or make it a MATERIALIZED VIEW.`;
  throw invalidSql(message, at);
}

/** A view that asks to be refreshed incrementally must have a way to be. */
function requireRefreshPolicy(dataset: Dataset, shapeOf: (input: Input) => Shape): void {
  const { table, refreshPolicy, at } = dataset;
  if (refreshPolicy === 'AUTO' || refreshPolicy === 'FULL') return;
  const { techniques, obstacles, is_certain } = describeRefresh(dataset, shapeOf);
  if (techniques.length > 0 || !is_certain) return;
  const message = `${shortName(table)} can't be refreshed incrementally. ${obstacles.join(' ')} Change its query, or use REFRESH POLICY AUTO.`;
  throw new TidegateError('not_incremental', message, { at });
}

/** Refuses the types that a view can have, and no table. */
function requireStorableTypes({ table, at }: Dataset, { columns, judged }: DatasetShape): void {
  const column = [...columns, ...judged].find(({ type }) => !isStorable(type));
  if (!column) return;
  const fix = containsKind(column.type, 'variant')
    ? 'Store its to_json, and use parse_json where it is read.'
    : 'CAST it to BIGINT, which counts its last unit, or to STRING.';
  throw invalidSql(
    `The column "${column.name}" of ${shortName(table)} is ${typeName(column.type)}, which no table can hold. ${fix}`,
    at,
  );
}

function requireKnownTypes({ table, at }: Dataset, { columns, open }: Shape, dialect: SqlDialect): void {
  const name = shortName(table);
  const untyped = columns.find(({ type }) => containsKind(type, 'void'));
  if (untyped) throw invalidSql(`The column "${untyped.name}" of ${name} has no type. Write CAST(NULL AS type).`, at);

  // Once the engine has been asked, a type that is still unknown is one that Tidegate doesn't have.
  if (!dialect.resolvesAllTypes) return;
  const unknown = open ? '*' : columns.find(({ type }) => containsKind(type, 'unknown'))?.name;
  if (unknown === undefined) return;
  const message = `Spark gives "${unknown}" of ${name} a type that no table can hold. CAST it.`;
  throw invalidSql(message, at);
}

/** Refuses the column names that a quarantine or Tidegate itself needs. */
function requireFreeNames({ table, expectations, at }: Dataset, columns: readonly Column[]): void {
  const reserved = columns.find((column) => findColumn(QUARANTINE_COLUMNS, column.name));
  if (reserved && expectations.some(({ action }) => action === 'drop')) {
    const message = `The quarantine of ${shortName(table)} needs the column name "${reserved.name}" for itself. Rename it with AS.`;
    throw invalidSql(message, at);
  }
  const internal = columns.find((column) => /^_tidegate_/i.test(column.name));
  if (internal) {
    const message = `Column names such as "${internal.name}" are for Tidegate's own use. Rename it, or leave it out with * EXCEPT.`;
    throw invalidSql(message, at);
  }
}

/** An error in a rule of the catalog is placed where the dataset takes the rule. */
function requireFittingRule({ table }: Dataset, rule: Rule, shape: Shape, dialect: SqlDialect): void {
  try {
    translateRule(rule, shape, 'r', dialect);
  } catch (error) {
    if (rule.version === null || !(error instanceof TidegateError)) throw error;
    const message = `The catalog's rule ${rule.name} doesn't fit ${shortName(table)}: ${error.reason}`;
    throw new TidegateError(error.code, message, { at: rule.at });
  }
}
