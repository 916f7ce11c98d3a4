import type { SourceComparison } from '@tidegate/connectors';
import { listed, shortName } from '@tidegate/core';
import { canFail } from '@tidegate/sql';
import { isOutside } from '../datasets/query.binder.js';
import type { Dataset } from '../definitions.js';
import { type GateDefinitions, howToOptOut, readsAround, withAncestors } from './gate.reach.js';
import { mayBeSameSource } from './source.identity.js';

/** The tables whose rows reach a rule that can fail one of these gates. */
function seenBy(definitions: GateDefinitions, gates: Iterable<string>): Set<string> {
  const datasets = [...gates].flatMap((gate) => definitions.pipelines.get(gate)?.datasets ?? []);
  const judging = datasets.filter(({ expectations }) => expectations.some(canFail));
  return withAncestors(
    definitions,
    judging.map(({ table }) => table),
  );
}

/**
 * Says why a change to a table's rows could reach a reader without its gates seeing it, or could hide from those gates
 * what the reader gets. The sentences end with what to do. Undefined where every gate and its readers see the same.
 */
export function whyEditIsUnseen(
  definitions: GateDefinitions,
  { table, pipeline }: Dataset,
  mayShare: SourceComparison,
): string | undefined {
  const name = shortName(table);
  const pipelines = [...definitions.pipelines.values()];
  const [gateBefore] = definitions.pipelines.get(pipeline)?.deciding ?? [];
  const laterGates = pipelines
    .filter((each) => each.name !== pipeline && each.covers.has(table))
    .map((gate) => gate.name);
  if (gateBefore !== undefined && !seenBy(definitions, laterGates).has(table))
    return `${name} is behind ${gateBefore}, which would never see the change. Correct the rows before the gate, and ${name} follows.`;

  for (const reader of pipelines.filter(({ behind }) => behind.size > 0)) {
    const seen = seenBy(definitions, reader.behind);
    const gates = listed(reader.deciding);
    if (seen.has(table)) {
      const isJudgedLater = [...seen].some(
        (other) => other !== table && withAncestors(definitions, [other]).has(table),
      );
      const input = isJudgedLater ? readsAround(definitions, reader, table, mayShare) : undefined;
      if (input === undefined) continue;
      return (
        `${gates} would judge the corrected rows, while ${reader.name} gets them as they are from ${shortName(input)}. ` +
        `Correct a table that both are built from, or retract the file, or ${howToOptOut(reader, input)}.`
      );
    }
    const isRead = withAncestors(definitions, reader.inputs.keys(), (each) => reader.unchecked.has(each)).has(table);
    const twin = isRead ? judgedInPlaceOf(definitions, table, seen, mayShare) : undefined;
    if (twin !== undefined) {
      return (
        `${reader.name} gets ${name}, but ${gates} judges ${shortName(twin)} in its place, and would never see the change. ` +
        `Correct a table that both are built from, or retract the file, or ${howToOptOut(reader, table)}.`
      );
    }
  }
  return undefined;
}

/** A table among those that gates have `seen`, and that has the same input as this one. */
function judgedInPlaceOf(
  definitions: GateDefinitions,
  table: string,
  seen: ReadonlySet<string>,
  mayShare: SourceComparison,
): string | undefined {
  const ancestors = [...withAncestors(definitions, [table])];
  const sourcesOf = (name: string) => definitions.datasets.get(name)?.query.inputs.filter(isOutside) ?? [];
  const sources = ancestors.flatMap(sourcesOf);
  const sharesSource = (name: string) =>
    sourcesOf(name).some((input) => sources.some((own) => mayBeSameSource(definitions, [input, own], mayShare)));
  return [...seen].find((name) => ancestors.includes(name) || sharesSource(name));
}

/** The other tables that read a source outside the lake which this table, or one that it is built from, reads too. */
export function tablesWithSameSource(
  definitions: GateDefinitions,
  table: string,
  mayShare: SourceComparison,
): string[] {
  const ancestors = withAncestors(definitions, [table]);
  const others = [...definitions.datasets.keys()].filter((name) => !ancestors.has(name));
  return others.filter((name) => judgedInPlaceOf(definitions, table, new Set([name]), mayShare) !== undefined);
}

/** For each reader that would go on getting rows which its gates no longer see, once they are erased from this table: a sentence on that. */
export function gatesBlindedByErasure(
  definitions: GateDefinitions,
  table: string,
  mayShare: SourceComparison,
): string[] {
  const sentences: string[] = [];
  for (const reader of definitions.pipelines.values()) {
    if (!seenBy(definitions, reader.behind).has(table)) continue;
    const isAround = (input: string) =>
      !withAncestors(definitions, [input]).has(table) &&
      !reader.unchecked.has(input) &&
      judgedInPlaceOf(definitions, input, withAncestors(definitions, [table]), mayShare) !== undefined;
    const input = [...reader.inputs.keys()].find(isAround);
    if (input === undefined) continue;
    sentences.push(
      `${listed(reader.deciding)} would no longer see such rows in ${shortName(table)}, while ${reader.name} still gets them from ${shortName(input)}. ` +
        'Erase them there too, or in a table that both are built from.',
    );
  }
  return sentences;
}
