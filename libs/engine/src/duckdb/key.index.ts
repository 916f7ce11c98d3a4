import { type DataFile, someOfGroup, type TableData } from '@tidegate/lake';
import {
  type Column,
  duckdbCast,
  type Expectation,
  offlineDialect,
  positionalName,
  positionalNames,
  quoteText,
  type Relation,
  type SqlDialect,
  translateRule,
} from '@tidegate/sql';
import type { Batch, KeyIndex } from '../engine.js';
import type { DuckDbSession } from './duckdb.session.js';
import { NO_PARTITIONS, pathList, tableSql } from './table.files.js';

// An index only tells which files UNIQUE need not read. The keys themselves are still compared, so two keys with one hash
// cost a look at a file, and change no result.

/** The query for the hash of each row's key. The columns are cast, since one value has different hashes in different types. */
function hashesSql(rows: string, columns: Column[], rule: Expectation, dialect: SqlDialect): string {
  const names = positionalNames(columns.length);
  const typed = columns.map(({ type }, index) => duckdbCast(positionalName(index), type));
  const keys = translateRule(rule, { columns, open: false }, 'r', dialect);
  return `SELECT hash(${keys.join(', ')}) AS hash FROM (SELECT ${typed.join(', ')} FROM (${rows}) AS t(${names})) AS r(${names})`;
}

export async function writeKeyIndex(
  session: DuckDbSession,
  data: TableData,
  rule: Expectation,
  path: string,
): Promise<DataFile[]> {
  const hashes = hashesSql(
    tableSql({ kind: 'table', quarantine: false, ...data }),
    data.columns,
    rule,
    offlineDialect(),
  );
  // Hashes neither repeat nor compress.
  const options = 'FORMAT parquet, COMPRESSION uncompressed, DICTIONARY_SIZE_LIMIT 0, RETURN_STATS, USE_TMP_FILE false';
  const [, count, bytes] = await session.firstRow(`COPY (${hashes}) TO ${quoteText(path)} (${options})`);
  return [{ path, rows: Number(count), bytes: Number(bytes), null_counts: {}, ranges: {} }];
}

/**
 * Takes out of a batch's `existing` rows the files whose indexes have none of the batch's keys. For that it stores the
 * batch's rows, and gives a relation that reads them from there, so that the query still runs only once.
 */
export async function withoutIndexedMisses(
  session: DuckDbSession,
  batch: Batch,
  relation: Relation,
  dialect: SqlDialect,
): Promise<{ batch: Batch; relation: Relation }> {
  const { existing, keyIndexes = [], expectations } = batch;
  if (!existing || keyIndexes.length === 0) return { batch, relation };
  const names = positionalNames(relation.columns.length + (relation.hidden?.length ?? 0));
  const table = await session.stage([`SELECT * FROM (${relation.sql}) AS r(${names})`]);

  const staged = `SELECT * FROM ${table}`;
  const missesByRule: Set<string>[] = [];
  for (const rule of expectations.filter(({ test }) => test.kind === 'unique')) {
    const indexes = keyIndexes.filter((index) => index.rule === rule.name);
    missesByRule.push(await filesWithoutHashes(session, indexes, hashesSql(staged, relation.columns, rule, dialect)));
  }
  const isNeeded = (path: string) => missesByRule.some((misses) => !misses.has(path));
  const groups = existing.groups.map((group) => someOfGroup(group, isNeeded)).filter(({ paths }) => paths.length > 0);
  return { batch: { ...batch, existing: { ...existing, groups } }, relation: { ...relation, sql: staged } };
}

/** The data files whose indexes have none of the hashes that a query gives. */
async function filesWithoutHashes(
  session: DuckDbSession,
  indexes: readonly KeyIndex[],
  hashes: string,
): Promise<Set<string>> {
  if (indexes.length === 0) return new Set();
  const result = await session.read(
    `SELECT DISTINCT file_index FROM read_parquet(${pathList(indexes.map(({ path }) => path))}, ${NO_PARTITIONS})
     WHERE hash IN (${hashes})`,
  );
  const hits = new Set(result.getRows().flat().map(Number));
  return new Set(indexes.filter((_, position) => !hits.has(position)).map(({ dataPath }) => dataPath));
}
