import { required } from '@tidegate/core';
import { canFail } from '@tidegate/sql';
import type { Batch, BatchPiece, BatchResult } from '../engine.js';
import { withoutBatchRules } from '../judging/empty.batch.js';
import { withoutErasedExample } from '../judging/erased.rows.js';
import { writeBatch } from './batch.writer.js';
import type { DuckDbSession } from './duckdb.session.js';
import { withoutIndexedMisses } from './key.index.js';
import { translateRead } from './read.translator.js';
import { countRescued } from './rescued.counter.js';

/** Translates a batch, judges its rows and writes its files. */
export async function executeBatch(session: DuckDbSession, whole: Batch): Promise<BatchResult> {
  const { inputSql, dialect, ...translated } = await translateRead(session, whole, whole.expectations);
  const { batch, relation } = await withoutIndexedMisses(session, whole, translated.relation, dialect);
  const write = (each: Batch) => writeBatch(session, each, relation, dialect);
  const hasRows = async () => (await session.firstRow(`SELECT true FROM (${relation.sql}) LIMIT 1`)).length > 0;
  const writeWithoutBatchRules = async (error: unknown) => write(await withoutBatchRules(batch, hasRows, error));
  const { rescued, ...result } = await write(batch).catch(writeWithoutBatchRules);
  return withoutErasedExample({ ...result, rescued: rescued ?? (await countRescued(session, batch, inputSql)) });
}

/** As `BatchEngine.runPieces`. The batch has no waivers, and one delivery. */
export function executePieces(
  session: DuckDbSession,
  batch: Batch,
  pieces: readonly BatchPiece[],
): Promise<BatchResult | undefined> {
  return session.atOneMoment(async () => {
    let total: BatchResult | undefined;
    for (const { inputs, output } of pieces) {
      const result = await executeBatch(session, { ...batch, inputs, output });
      if (batch.expectations.some((rule, index) => canFail(rule) && result.violations[index] !== 0)) return undefined;
      total = total ? sumOf(total, result) : result;
    }
    return total;
  });
}

function sumOf(earlier: BatchResult, later: BatchResult): BatchResult {
  const rowsIn = earlier.rowsIn + later.rowsIn;
  const violations = earlier.violations.map((rows, index) => rows + required(later.violations[index], 'a count'));
  return {
    rowsIn,
    rowsDropped: earlier.rowsDropped + later.rowsDropped,
    rowsErased: earlier.rowsErased + later.rowsErased,
    violations,
    waived: [],
    deliveries: [{ rowsIn, violations, waived: [] }],
    offending: earlier.offending,
    rescued: {
      rows: earlier.rescued.rows + later.rescued.rows,
      example: earlier.rescued.example ?? later.rescued.example,
    },
    data: [...earlier.data, ...later.data],
    quarantine: [...earlier.quarantine, ...later.quarantine],
  };
}
