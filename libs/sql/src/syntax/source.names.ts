import type { Join, Query, Select } from './ast.js';
import { isCall, isColumn, someNode } from './ast.rewriter.js';
import { fromItemsOf } from './ast.walker.js';

const isSelect = (node: object): node is Select => 'kind' in node && node.kind === 'select';
const isJoin = (node: object): node is Join => 'kind' in node && node.kind === 'join';
const isStar = (node: object) => 'kind' in node && node.kind === 'star';

/**
 * Tells each database table that a query reads which of its columns the query may use, so that no others are fetched. The
 * columns aren't known yet, so every name anywhere in the query counts.
 */
export function noteUsedNames(query: Query): void {
  const names = new Set<string>();
  const selects: Select[] = [];
  // The test passes for no node, so that all are visited.
  someNode(query, (node) => {
    if (isSelect(node)) selects.push(node);
    for (const name of namesIn(node)) names.add(name.toLowerCase());
    return false;
  });
  for (const select of selects) {
    for (const { source, columns } of fromItemsOf(select.from)) {
      if (source.kind === 'postgres' && !columns && !usesUnnamedColumns(select)) source.usedNames = [...names];
    }
  }
}

function namesIn(node: object): string[] {
  if (isColumn(node)) return [...node.parts, ...(node.otherwise ?? [])];
  return isJoin(node) ? (node.using ?? []) : [];
}

/** A `*` and a NATURAL JOIN use columns without naming them. `count(*)` uses none. */
function usesUnnamedColumns(select: Select): boolean {
  const countedStars = new Set<object>();
  return someNode(select, (node) => {
    const [first] = isCall(node) && node.name === 'count' && !node.distinct ? node.args : [];
    if (first?.kind === 'star' && first.qualifier.length === 0) countedStars.add(first);
    return (isStar(node) && !countedStars.has(node)) || (isJoin(node) && node.isNatural === true);
  });
}
