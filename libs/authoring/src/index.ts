// What `import ... from 'tidegate'` gives to a pipeline in TypeScript. It is one file with no imports, so that its types
// can be shipped as they are.

/** By name, each rule's constraint: a SQL condition, `UNIQUE (...)` or `AT LEAST n ROWS`. */
export type Rules = Readonly<Record<string, string>>;

export type Threshold = `${number}%` | `${number} rows`;

export interface Thresholds {
  warnAbove?: Threshold;
  failAbove?: Threshold;
}

export interface DatasetOptions {
  comment?: string;
  /** Other pipelines can't read it. */
  private?: boolean;
  properties?: Readonly<Record<string, string>>;
}

/** Each method adds to the dataset's rules, and returns the dataset. */
export interface Dataset {
  readonly name: string;
  /** Counts the rows that break the rule, and keeps them. */
  expect(name: string, constraint: string, thresholds?: Thresholds): Dataset;
  /** Moves the rows that break the rule to quarantine. */
  expectOrDrop(name: string, constraint: string, thresholds?: Thresholds): Dataset;
  /** Commits nothing if a row breaks the rule. */
  expectOrFail(name: string, constraint: string): Dataset;
  expectAll(rules: Rules, thresholds?: Thresholds): Dataset;
  expectAllOrDrop(rules: Rules, thresholds?: Thresholds): Dataset;
  expectAllOrFail(rules: Rules): Dataset;
}

const declared: (() => string)[] = [];

export function streamingTable(name: string, query: string, options?: DatasetOptions): Dataset {
  return declare('STREAMING TABLE', name, query, options);
}

export function materializedView(name: string, query: string, options?: DatasetOptions): Dataset {
  return declare('MATERIALIZED VIEW', name, query, options);
}

export function view(name: string, query: string, options?: DatasetOptions): Dataset {
  return declare('VIEW', name, query, options);
}

/**
 * Stands for the catalog's rules with this tag. The server looks them up, so a change to them needs no deploy. The result
 * has one entry, for all of them, which can be spread or passed on like any rule.
 */
export function getRules(tag: string): Rules {
  return { [`tagged ${tag}`]: `ALL RULES (${quoted(text(tag, "getRules's tag"))})` };
}

/** The statements of all the datasets that have been declared. */
export function toSql(): string {
  return declared.map((statement) => statement()).join('\n');
}

/** Nothing checks types as a pipeline is compiled. */
function text(value: unknown, what: string): string {
  if (typeof value === 'string' && value.trim() !== '') return value;
  throw new TypeError(`${what} must be text, and is ${typeof value === 'string' ? 'empty' : String(value)}.`);
}

function known<Options extends object>(options: Options, keys: (keyof Options)[]): Options {
  const unknown = Object.keys(options).find((key) => !keys.some((each) => each === key));
  if (unknown === undefined) return options;
  throw new TypeError(
    `There is no option "${unknown}" here. ${keys.length > 0 ? `Choose from: ${keys.join(', ')}.` : 'Remove it.'}`,
  );
}

const quoted = (value: string) => `'${value.replace(/[\\']/g, '\\$&')}'`;
const identifier = (name: string) => (/^[A-Za-z_]\w*$/.test(name) ? name : `\`${name.replaceAll('`', '``')}\``);

function limit(word: string, threshold: string | undefined): string {
  if (threshold === undefined) return '';
  const [, amount, unit] = /^([\d.]+) ?(%|rows?)$/.exec(threshold) ?? [];
  if (!amount) throw new TypeError(`The threshold ${threshold} needs its unit. Write '5%' or '5 rows'.`);
  return ` ${word} ABOVE ${amount} ${unit === '%' ? 'PERCENT' : 'ROWS'}`;
}

function clausesOf(rules: unknown, action: string, thresholds: Thresholds): string[] {
  if (typeof rules !== 'object' || rules === null || Array.isArray(rules)) {
    throw new TypeError("Give the rules as { name: 'constraint' }, or getRules('tag').");
  }
  const { warnAbove, failAbove } = known(thresholds, action.includes('FAIL') ? [] : ['warnAbove', 'failAbove']);
  const enforcement = action + limit('WARN', warnAbove) + limit('FAIL', failAbove);
  return Object.entries(rules).map(([name, value]) => {
    const constraint = text(value, `The constraint of ${name}`);
    // A comment runs to the end of its line.
    const closed = constraint.includes('--') ? `${constraint}\n` : constraint;
    const test = /^\s*(?:UNIQUE\s*\(|AT\s+LEAST\s|ALL RULES \()/i.test(constraint) ? closed : `(${closed})`;
    return `  ${constraint.startsWith('ALL RULES (') ? '' : `CONSTRAINT ${identifier(name)} `}EXPECT ${test}${enforcement}`;
  });
}

function declare(kind: string, name: string, query: string, options: DatasetOptions = {}): Dataset {
  const { comment, properties = {}, private: isPrivate } = known(options, ['comment', 'private', 'properties']);
  const head = `CREATE OR REFRESH ${isPrivate ? 'PRIVATE ' : ''}${kind} ${text(name, "A dataset's name").split('.').map(identifier).join('.')}`;
  const settings = Object.entries(properties).map(
    ([key, value]) => `${quoted(key)} = ${quoted(text(value, `The property ${key}`))}`,
  );
  const tail = [
    comment !== undefined && `COMMENT ${quoted(comment)}`,
    settings.length > 0 && `TBLPROPERTIES (${settings.join(', ')})`,
    `AS\n${text(query, `The query of ${name}`)}\n;\n`,
  ];
  const clauses: string[] = [];
  declared.push(() =>
    [clauses.length > 0 ? `${head} (\n${clauses.join(',\n')}\n)` : head, ...tail].filter(Boolean).join('\n'),
  );

  const all =
    (action: string) =>
    (rules: Rules, thresholds: Thresholds = {}) => {
      clauses.push(...clausesOf(rules, action, thresholds));
      return dataset;
    };
  const one = (action: string) => (rule: string, constraint: string, thresholds?: Thresholds) =>
    all(action)({ [text(rule, "A rule's name")]: constraint }, thresholds);
  const [drop, fail] = [' ON VIOLATION DROP ROW', ' ON VIOLATION FAIL UPDATE'];
  const dataset: Dataset = {
    name,
    ...{ expect: one(''), expectOrDrop: one(drop), expectOrFail: one(fail) },
    ...{ expectAll: all(''), expectAllOrDrop: all(drop), expectAllOrFail: all(fail) },
  };
  return dataset;
}
