import { counted, listed, shortName, TidegateError } from '@tidegate/core';
import { type Dataset, type Input, inputName } from '@tidegate/definitions';
import { type InputData, type Read, shapeOf } from '@tidegate/engine';
import { type ErasedValues, hasErasedValue, namesOf, queryAsInput, queryOver } from '@tidegate/pipelines';
import { callOf, type Expression, isNotTrue, parseExpression } from '@tidegate/sql';
import { DatasetBuild } from './dataset.build.js';
import type { ProjectSandbox } from './project.sandbox.js';
import type { InputRows } from './sandbox.answers.js';
import type { InputsRequest } from './sandbox.request.js';

/** The name by which a test gives an input its rows. */
export function givenNameOf(input: Input): string {
  if (input.kind !== 'table') return inputName(input);
  return input.quarantine ? `quarantine(${shortName(input.table)})` : shortName(input.table);
}

/** The rows of each input of a dataset that meet a condition. An input that lacks the condition's columns is taken whole. */
export async function sampleInputs(
  sandbox: ProjectSandbox,
  dataset: Dataset,
  { where, limit }: InputsRequest,
): Promise<InputRows> {
  const { engine, options } = sandbox.context.tools;
  const loaded = await sandbox.inputsOf(dataset);
  const { erasures } = (await DatasetBuild.prepare(sandbox.context, dataset)).decisions;

  const condition = where === undefined ? undefined : parseExpression(where, 'where');
  const byName = new Map([...loaded.inputs].map(([input, data]) => [givenNameOf(input), data]));
  const reads = [...byName].map(([name, data]) => ({
    name,
    ...filtered(data, { where: condition, parameters: options.parameters }, erasures),
  }));
  const mismatch = reads.find((each) => each.mismatch)?.mismatch;
  if (mismatch && reads.every((each) => each.mismatch)) {
    const message = `The condition picks rows of what ${shortName(dataset.table)} reads: ${listed(byName.keys())}. ${mismatch.reason}`;
    throw new TidegateError('invalid_request', message);
  }

  const inputs: InputRows['inputs'] = [];
  for (const { name, read, mismatch: isWhole } of reads) {
    const { columns, rows, truncated } = await engine.query(read, limit, options);
    if (truncated) {
      const advice = isWhole
        ? 'The condition has no column of it, so write this test by hand.'
        : 'Pick fewer with a condition.';
      throw new TidegateError('invalid_request', `${name} has over ${counted(limit, 'row')} to record. ${advice}`);
    }
    inputs.push({ name, columns, rows, is_filtered: condition !== undefined && !isWhole });
  }
  return { inputs };
}

/** The query for an input's rows that meet the condition or, with the error that says why it doesn't fit, for all of them. */
function filtered(
  data: InputData,
  { where, parameters }: { where: Expression | undefined; parameters: Read['parameters'] },
  erasures: readonly ErasedValues[],
): { read: Read; mismatch?: TidegateError } {
  // The column of rescued data is left out, since a test's own reader makes it.
  const columns = data.kind === 'files' ? data.columns : shapeOf(data).columns;
  const sql = `SELECT ${namesOf(columns)} FROM t`;
  // Source files still have the rows that were erased from the table.
  const isErased = hasErasedValue(erasures, columns);
  const isKept = isErased && isNotTrue(isErased);
  const read = queryOver(
    sql,
    { t: data },
    { where: where && isKept ? callOf('and', where, isKept) : (where ?? isKept), parameters },
  );
  try {
    queryAsInput(read);
    return { read };
  } catch (error) {
    if (!(error instanceof TidegateError) || error.code !== 'unknown_column') throw error;
    return { read: queryOver(sql, { t: data }, { where: isKept }), mismatch: error };
  }
}
