import type { Place } from '@tidegate/core';
import { type Definitions, type Pipeline, pipelineWithoutDatasets } from '../definitions.js';

/** Of these gates, the last of each chain. Their passes cover all that the earlier ones do. */
export function lastGatesAmong({ pipelines }: Pick<Definitions, 'pipelines'>, gates: Iterable<string>): string[] {
  const all = [...gates];
  return all.filter((gate) => !all.some((other) => pipelines.get(other)?.behind.has(gate))).sort();
}

/** A pipeline without datasets, which stands for something else that reads these tables behind these gates. */
export function standInReader(
  definitions: Pick<Definitions, 'pipelines'>,
  name: string,
  gates: Iterable<string>,
  inputs: ReadonlyMap<string, Place>,
): Pipeline {
  const behind = new Set(gates);
  const deciding = lastGatesAmong(definitions, behind);
  return { ...pipelineWithoutDatasets(name, { inputs }), behind, deciding, covers: new Set() };
}
