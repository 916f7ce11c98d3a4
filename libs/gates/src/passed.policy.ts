import { type Definitions, lastGatesAmong, tablesRead } from '@tidegate/definitions';
import type { Update } from './update.record.js';

/** The version of a table on which the last passes of all its gates agree. */
export interface Agreement<Pass extends Update> {
  version: number;
  /** The passes of the last gate of each chain. */
  passes: Pass[];
}

/** The gates that cover a table. */
export function gatesCovering({ pipelines }: Pick<Definitions, 'pipelines'>, table: string): string[] {
  return [...pipelines.values()].filter(({ covers }) => covers.has(table)).map(({ name }) => name);
}

/** The tables that some gate covers. */
export function coveredTables({ pipelines }: Pick<Definitions, 'pipelines'>): Set<string> {
  return new Set([...pipelines.values()].flatMap(({ covers }) => [...covers]));
}

/** Whether a table that no gate covers is built from one that a gate does cover, by a pipeline that doesn't wait for the pass. */
export function isBuiltAroundGate(definitions: Pick<Definitions, 'pipelines' | 'datasets'>, table: string): boolean {
  const uncovered = new Set([table]);
  for (const name of uncovered) {
    const dataset = definitions.datasets.get(name);
    const pipeline = dataset && definitions.pipelines.get(dataset.pipeline);
    if (!dataset || !pipeline) continue;
    for (const input of tablesRead(dataset)) {
      const gates = gatesCovering(definitions, input);
      if (gates.length === 0) uncovered.add(input);
      else if (pipeline.unchecked.has(input) || gates.some((gate) => !pipeline.behind.has(gate))) return true;
    }
  }
  return false;
}

/**
 * Finds the version of a table that every gate which covers it has last passed. There is none while one of them has yet
 * to judge, or has rejected, what another has passed. `lastPasses` has each gate's last successful update.
 */
export function agreementOn<Pass extends Update>(
  definitions: Pick<Definitions, 'pipelines'>,
  table: string,
  lastPasses: ReadonlyMap<string, Pass>,
): Agreement<Pass> | undefined {
  const passes: Pass[] = [];
  const versions = new Set<number>();
  for (const gate of lastGatesAmong(definitions, gatesCovering(definitions, table))) {
    const update = lastPasses.get(gate);
    const covered = update?.outcome.pass?.holds[table];
    if (!update || !covered || update.outcome.pass?.disputed[table]) return undefined;
    // A pass speaks for the gates before it only if it was made behind them.
    const earlierGates = [...(definitions.pipelines.get(gate)?.behind ?? [])];
    if (!earlierGates.every((earlier) => update.outcome.under.includes(earlier))) return undefined;
    passes.push(update);
    versions.add(covered.version);
  }
  const [version] = versions;
  return version !== undefined && versions.size === 1 ? { version, passes } : undefined;
}

/**
 * Whether one of these passes is of a gate whose stored definition this release can't link. What that gate covers is then
 * unknown, so its tables stay at the versions that it passed.
 */
export function restsOnBrokenGate(
  { pipelines }: Pick<Definitions, 'pipelines'>,
  passes: readonly { gate: string }[] = [],
): boolean {
  return passes.some(({ gate }) => pipelines.get(gate)?.broken);
}
