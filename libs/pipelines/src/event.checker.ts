import { counted, required, TidegateError } from '@tidegate/core';
import type { BatchEngine, CallOptions, InputData, Read } from '@tidegate/engine';
import { findColumn, type Cdc } from '@tidegate/sql';
import { quoted, readOver } from './data.query.js';

const RESCUED_DATA = '_rescued_data';

/** One batch of change events, before it is applied. */
export interface EventBatch {
  cdc: Cdc;
  /** The query `freshFindings`, over the batch and the earlier events. */
  findings: Read;
  /** The events that passed the rules. */
  fresh: InputData;
  /** What the events were made from. */
  sources: InputData[];
}

export interface EventCheck {
  /** False where the events only add keys. */
  touchesEarlierRows: boolean;
  notes: string[];
}

/** Refuses change events that can't be applied safely, and notes those whose result may surprise. */
export async function checkEvents(engine: BatchEngine, batch: EventBatch, options: CallOptions): Promise<EventCheck> {
  const { cdc } = batch;
  const row = required((await engine.query(batch.findings, 1, options)).rows[0], 'a row of findings');
  const [unordered, touches, conflicts, partlyOrdered, hasNumbersAsText, hasTimesAsText, ...nullKeys] = row;
  if (Number(unordered) > 0) {
    const message = `SEQUENCE BY is NULL in ${counted(Number(unordered), 'event')}, which can't be put in order. Mend them, or add a rule that drops them.`;
    throw new TidegateError('null_not_allowed', message, { at: cdc.at });
  }

  const notes: string[] = [];
  if (Number(conflicts) > 0)
    notes.push(
      `${counted(Number(conflicts), 'key')} had different events with one sequence value. A delete won, or else the greatest values. Make SEQUENCE BY finer.`,
    );
  if (Number(partlyOrdered) > 0)
    notes.push(
      `A field of SEQUENCE BY is NULL in ${counted(Number(partlyOrdered), 'event')}, and NULL comes before any value. Mend them, add a rule that drops them, or use coalesce.`,
    );
  if (hasNumbersAsText === true) notes.push('SEQUENCE BY is text, in which 9 comes after 10. CAST it to a number.');
  if (hasTimesAsText === true)
    notes.push(
      'SEQUENCE BY is text, in which these times may be out of order. CAST it AS TIMESTAMP, or use to_timestamp with their pattern.',
    );
  for (const [index, key] of cdc.keys.entries()) {
    const events = Number(nullKeys[index]);
    if (events === 0) continue;
    await refuseRescuedKey(engine, batch, key, options);
    notes.push(
      `The key "${key}" is NULL in ${counted(events, 'event')}, and all NULLs count as one value. To keep such events out, add a rule that drops them.`,
    );
  }
  return { touchesEarlierRows: touches === true, notes };
}

/**
 * A key that didn't fit its column's type has become NULL, so different keys would merge into one row. The events' own
 * rescued data tells. Where the query has left that out, the rescued data of its sources does.
 */
async function refuseRescuedKey(
  engine: BatchEngine,
  { cdc, fresh, sources }: EventBatch,
  key: string,
  options: CallOptions,
): Promise<void> {
  const hasOwn = rescuedColumnOf(fresh) !== undefined;
  for (const data of hasOwn ? [fresh] : sources) {
    const rescued = rescuedColumnOf(data);
    if (rescued === undefined || !findColumn(data.columns, key)) continue;
    const sql = `SELECT count(*) FROM t WHERE ${quoted(key)} IS NULL
      AND exists(json_object_keys(string(${quoted(rescued)})), name -> lower(name) = lower(:key))`;
    const { rows } = await engine.query(readOver(sql, { t: data }, { parameters: { key } }), 1, options);
    const events = Number(rows[0]?.[0]);
    if (events === 0) continue;
    const message =
      `The key "${key}" didn't fit its type in ${counted(events, 'event')}, and so is NULL, which would make one key of them all. ` +
      `Add a rule that drops them: EXPECT (${key} IS NOT NULL) ON VIOLATION DROP ROW. Or declare "${key}" as STRING where it is read, and refresh in full.`;
    throw new TidegateError('null_not_allowed', message, { at: cdc.at });
  }
}

function rescuedColumnOf(data: InputData): string | undefined {
  return data.kind === 'files' ? data.source.rescuedDataColumn : findColumn(data.columns, RESCUED_DATA)?.name;
}
