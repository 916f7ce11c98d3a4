import { type SchemaChange, textCanWiden, WIDENING_MODE } from '@tidegate/connectors';
import { listed } from '@tidegate/core';
import type { InputData } from '@tidegate/engine';
import { newFieldsOf, sameType, typeName, type Widening, withScalarsOf } from '@tidegate/sql';
import type { FlowReport } from '../verdicts/flow.report.js';
import { rescuedKeys } from '../verdicts/rule.violation.js';

const MOST_LISTED_COLUMNS = 10;

/** The start of the sentence for each kind of change. A column that was added to the table has a note of its own. */
const HEADINGS = {
  rescued: 'Not in the schema, so rescued',
  ignored: 'Not in the schema, so ignored',
  missing: 'Missing, so NULL',
};

/** Sentences for a run's summary about the columns that source files have gained or lost. */
export function describeChanges(changes: readonly SchemaChange[]): string[] {
  const sentences: string[] = [];
  for (const [kind, heading] of Object.entries(HEADINGS)) {
    const columns = changes.filter(({ change }) => change === kind).map(({ column, file }) => `${column} (${file})`);
    if (columns.length === 0) continue;
    const shown = columns.slice(0, MOST_LISTED_COLUMNS);
    if (columns.length > shown.length) shown.push('others');
    sentences.push(`${heading}: ${listed(shown)}.`);
  }
  return sentences;
}

/** Sentences for a run's summary about the table's columns that have widened, or gained fields. */
export function describeWidenings(widenings: readonly Widening[]): string[] {
  const newFields: string[] = [];
  const widened: string[] = [];
  for (const { name, from, to } of widenings) {
    newFields.push(...newFieldsOf(from, to).map((field) => `${name}.${field}`));
    const wider = withScalarsOf(from, to);
    if (!sameType(from, wider)) widened.push(`${name} from ${typeName(from)} to ${typeName(wider)}`);
  }
  const sentences: string[] = [];
  if (newFields.length > 0) sentences.push(`New fields, NULL in older rows: ${newFields.join(', ')}.`);
  if (widened.length > 0) sentences.push(`Widened ${listed(widened)}.`);
  return sentences;
}

/** Advice for a batch that has rescued a value from a column which could have widened to hold it. */
export function adviceOnRescued({ rescued_example }: FlowReport, inputs: Iterable<InputData>): string[] {
  const rescued = rescuedKeys(rescued_example);
  for (const data of inputs) {
    if (data.kind !== 'files' || data.source.widensText) continue;
    const column = data.columns.find((each) => rescued.includes(each.name) && textCanWiden(data.source, each));
    if (!column) continue;
    return [
      `Values that are no ${typeName(column.type)} were rescued from "${column.name}". To let it widen, set schemaEvolutionMode => '${WIDENING_MODE}'.`,
    ];
  }
  return [];
}
