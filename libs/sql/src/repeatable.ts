import { namesMoment } from './syntax/ast.js';
import { lookUpFunction } from './translation/function.registry.js';

/**
 * Whether the queries and expressions in these trees give the same result for the same data: they read no clock, draw
 * no lot, and call no function of an engine's own, of which nothing is known.
 */
export function isRepeatable(trees: readonly unknown[]): boolean {
  const nodes = new Set(trees);
  for (const node of nodes) {
    if (typeof node !== 'object' || node === null) continue;
    if ('text' in node && typeof node.text === 'string' && 'type' in node && namesMoment(node.text)) return false;
    if ('kind' in node && node.kind === 'call' && 'name' in node && 'args' in node && Array.isArray(node.args)) {
      const known = lookUpFunction(String(node.name));
      if (!known || known.drift || (known.driftWithoutArguments && node.args.length === 0)) return false;
    }
    for (const inner of Object.values(node)) nodes.add(inner);
  }
  return true;
}
