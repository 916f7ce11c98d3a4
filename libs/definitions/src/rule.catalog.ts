import { listed, suggest, TidegateError } from '@tidegate/core';
import {
  conjunctsOf,
  type DatasetStatement,
  type Expectation,
  type Expression,
  findRepeated,
  parseConstraint,
  type RuleGroup,
} from '@tidegate/sql';
import type { DefinitionOf, Dimension } from './definition.schema.js';
import type { Findings } from './findings.js';

/** A rule as a flow runs it. */
export interface Rule extends Expectation {
  dimension: Dimension;
  /** Its version in the catalog, or null for one that the pipeline states itself. */
  version: number | null;
}

export interface CatalogRule extends Pick<Rule, 'name' | 'test' | 'text' | 'parameters' | 'dimension'> {
  tags: string[];
  version: number;
}

/** The rules that pipelines take by tag. */
export class RuleCatalog {
  readonly rules = new Map<string, CatalogRule>();
  /** Where a rule didn't parse, its tags would be reported as empty too. */
  private readonly isWhole: boolean;

  constructor(definitions: readonly DefinitionOf<'rule'>[], findings: Findings) {
    for (const { name, body, version = 1 } of definitions) {
      try {
        const constraint = parseConstraint(body.constraint, name);
        const dimension = body.dimension ?? dimensionOf(constraint);
        this.rules.set(name, { name, ...constraint, dimension, tags: body.tags ?? [], version });
      } catch (error) {
        if (!(error instanceof TidegateError)) throw error;
        const message = `In the rule ${name}, at character ${error.details.at?.column ?? 1}: ${error.reason}`;
        findings.error(error.code, message, ['rules', name, 'constraint']);
      }
    }
    this.isWhole = this.rules.size === definitions.length;
  }

  /** A dataset's rules, in the order in which it names them. */
  rulesOf({ expectations, parts }: DatasetStatement): Rule[] {
    const rules = expectations.flatMap((each): Rule[] =>
      'tags' in each ? this.expand(each) : [{ ...each, dimension: dimensionOf(each), version: null }],
    );
    const repeated = findRepeated(rules);
    if (repeated) {
      const fix = rules.some(({ name, version }) => name === repeated.name && version !== null)
        ? 'The catalog has one of that name: rename one, or take it through one EXPECT ALL RULES only.'
        : 'Rename one.';
      const message = `${parts.join('.')} has two rules named "${repeated.name}". ${fix}`;
      throw new TidegateError('duplicate_rule', message, { at: repeated.at });
    }
    const volume = rules.find(({ test, action }) => test.kind === 'at_least' && action === 'drop');
    if (volume) {
      const message = `The rule ${volume.name} counts rows, so it has none to drop. Let it warn, or use FAIL UPDATE.`;
      throw new TidegateError('invalid_sql', message, { at: volume.at });
    }
    return rules;
  }

  private expand({ tags, ...enforcement }: RuleGroup): Rule[] {
    const all = [...this.rules.values()];
    const known = all.flatMap((rule) => rule.tags);
    const empty = tags.filter((tag) => !known.includes(tag));
    if (empty.length > 0 && this.isWhole) {
      const hint = known.length > 0 ? suggest(empty[0] ?? '', known) : 'Add one under "rules" in tidegate.yml.';
      const message = `No rule in the catalog has the tag ${listed(empty.map((tag) => `"${tag}"`))}. ${hint}`;
      throw new TidegateError('unknown_tag', message, { at: enforcement.at });
    }
    return all
      .filter((rule) => rule.tags.some((tag) => tags.includes(tag)))
      .sort((a, b) => (a.name < b.name ? -1 : 1))
      .map(({ tags: _tags, ...rule }) => ({ ...rule, ...enforcement }));
  }
}

const callOf = (node: Expression | undefined, name: string) =>
  node?.kind === 'call' && node.name === name ? node : undefined;

/** For a rule that doesn't say. */
export function dimensionOf({ test }: Pick<Expectation, 'test'>): Dimension {
  if (test.kind === 'unique') return 'uniqueness';
  if (test.kind === 'at_least') return 'volume';
  const asksForValue = (node: Expression) =>
    callOf(node, 'isnotnull') ?? callOf(callOf(node, 'not')?.args[0], 'isnull');
  return conjunctsOf(test.condition).every(asksForValue) ? 'completeness' : 'validity';
}
