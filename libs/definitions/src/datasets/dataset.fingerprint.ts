import { createHash } from 'node:crypto';
import type { TableSource } from '@tidegate/sql';
import { type Dataset, tablesRead } from '../definitions.js';
import { reachable } from '../graph.js';
import type { DeclaredDataset } from './dataset.registry.js';
import { runsProgram } from './query.binder.js';

/**
 * A hash of some datasets' SQL, rules and programs. It includes the views that they read, whose SQL runs as part of theirs.
 * Fingerprints are stored, so the input of the hash must never change.
 */
export function fingerprintOf(
  declared: readonly DeclaredDataset[],
  linked: readonly Pick<Dataset, 'table' | 'expectations' | 'query'>[],
  reads: ReadonlyMap<DeclaredDataset, ReadonlyMap<TableSource, DeclaredDataset>>,
): string {
  const viewsReadBy = (dataset: DeclaredDataset) =>
    [...(reads.get(dataset)?.values() ?? [])].filter(({ inlined }) => inlined);
  const withViews = new Set([...declared, ...reachable(declared, viewsReadBy)]);
  const statements = [...withViews].flatMap(statementsOf);
  const catalogRules = linked.flatMap(({ table, expectations }) =>
    expectations.filter(({ version }) => version !== null).map(({ name, text }) => `${table} ${name} ${text}`),
  );
  const programs = linked
    .flatMap(({ query }) => query.inputs.filter(runsProgram))
    .map(({ source }) => {
      const { command, inputs, schema, env } = source.definition;
      return JSON.stringify([source.name, command, inputs, schema, env]);
    });
  const content = [statements.sort(), linked.flatMap(tablesRead).sort(), ...catalogRules.sort(), ...programs.sort()];
  return createHash('sha256').update(JSON.stringify(content)).digest('hex');
}

/** The normalized statements of a dataset and of its flows, each once. */
function statementsOf({ name, statement, flows }: DeclaredDataset): string[] {
  const texts = [statement, ...flows].map(({ normalized }) => name + normalized);
  return [...new Set(texts)];
}
