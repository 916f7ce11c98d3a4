import {
  DEFAULT_NAMESPACE,
  formatPlace,
  type Namespace,
  type Place,
  qualify,
  sameName,
  shortName,
  suggest,
  TidegateError,
} from '@tidegate/core';
import {
  type Cdc,
  type DatasetStatement,
  type FlowStatement,
  type ParsedQuery,
  parseFunctions,
  parseStatements,
  type Predicate,
  type SqlFunction,
} from '@tidegate/sql';
import type { Findings } from '../findings.js';
import type { DefinitionOf, PipelineBody } from '../project/definition.schema.js';

/** One of the queries that fill a dataset, before its names are looked up. */
export interface DeclaredFlow {
  name: string;
  once: boolean;
  body: ParsedQuery;
  cdc: Cdc | undefined;
  replaceWhere?: Predicate;
  namespace: Namespace;
  normalized: string;
}

/** A dataset as its statements declare it, before its names are looked up. */
export interface DeclaredDataset {
  name: string;
  pipeline: string;
  statement: DatasetStatement;
  flows: DeclaredFlow[];
  /** A view without rules is not stored: its query is put in wherever it is read. */
  inlined: boolean;
}

export function namespaceOf({ catalog = DEFAULT_NAMESPACE.catalog, schema = DEFAULT_NAMESPACE.schema }): Namespace {
  return { catalog, schema };
}

/** A line of an exported notebook that defines a dataset in a cell of another language. */
const MAGIC_DATASET = /^-- MAGIC\s+(?:@(?:dlt|dp)\.\w+|CREATE\b.*\b(?:TABLE|VIEW)\b)/i;

/** `LIVE.t` is an older way to write `t`. */
function withoutLive(parts: string[]): string[] {
  const [first, ...rest] = parts;
  return first !== undefined && rest.length > 0 && sameName(first, 'live') ? rest : parts;
}

/** Parses every pipeline, and knows which dataset a name means. */
export class DatasetRegistry {
  /** The datasets by full name or, for a temporary view, by `pipeline:name`, since each pipeline can have its own. */
  private readonly datasets = new Map<string, DeclaredDataset>();

  constructor(private readonly findings: Findings) {}

  get all(): DeclaredDataset[] {
    return [...this.datasets.values()];
  }

  declare({ name: pipeline, body }: DefinitionOf<'pipeline'>): void {
    const { findings } = this;
    const variables = new Map(Object.entries(body.variables));
    const functions = new Map<string, SqlFunction>();
    const errors = body.files.flatMap(({ path, text }) => parseFunctions(text, path, variables, functions));
    const parsed = body.files.map(({ path, text }) => parseStatements(text, path, variables, functions));
    errors.push(...parsed.flatMap((file) => file.errors));
    const statements = parsed.flatMap((file) => file.statements);
    for (const error of errors) findings.error(error.code, error.reason, error.details.at);
    for (const { message, at } of parsed.flatMap((file) => file.ignored)) findings.warn('no_effect', message, at);
    if (errors.length + statements.length === 0) {
      const at = { file: body.files[0]?.path ?? pipeline, line: 1, column: 1 };
      findings.error('empty_pipeline', `The pipeline ${pipeline} is empty. Add a CREATE statement, or remove it.`, at);
    }

    this.warnOfMagicCells(body.files);

    const namespaceFor = (used: Partial<Namespace>) => namespaceOf({ ...body.settings, ...used });
    for (const statement of statements.filter((each) => each.kind !== 'flow')) {
      findings.attempt(() => this.addDataset(statement, pipeline, namespaceFor(statement.namespace)));
    }
    // A flow's target may be in a statement that didn't parse.
    if (errors.length > 0) return;
    for (const statement of statements.filter((each) => each.kind === 'flow')) {
      findings.attempt(() => this.addFlow(statement, pipeline, namespaceFor(statement.namespace)));
    }
    const unfilled = this.all.find((dataset) => dataset.pipeline === pipeline && dataset.flows.length === 0);
    if (unfilled && findings.errors.length === 0) {
      const message = `Nothing fills ${shortName(unfilled.name)}. Add AS SELECT, or a CREATE FLOW into it.`;
      findings.error('invalid_sql', message, unfilled.statement.at);
    }
  }

  /** A notebook that is exported as SQL has its cells of other languages as comments, which would go unnoticed. */
  private warnOfMagicCells(files: PipelineBody['files']): void {
    for (const { path, text } of files) {
      const index = text.split('\n').findIndex((line) => MAGIC_DATASET.test(line));
      if (index < 0) continue;
      const message = 'This MAGIC cell defines a dataset, and is only a comment here. Make it a SQL cell.';
      this.findings.warn('cell_ignored', message, { file: path, line: index + 1, column: 1 });
    }
  }

  /** The dataset that a name means. A name without a schema is looked for in the pipeline's, and then in the default one. */
  find(parts: string[], at: Place | undefined, pipeline: string, namespace: Namespace): DeclaredDataset {
    const found = [parts, withoutLive(parts)]
      .flatMap((written) => [namespace, DEFAULT_NAMESPACE].map((each) => qualify(written, each, at)))
      .flatMap((name) => this.datasets.get(`${pipeline}:${name}`) ?? this.datasets.get(name) ?? [])
      .at(0);
    const written = withoutLive(parts).join('.');
    if (!found) {
      const names = this.all.map(({ name }) => shortName(name)).filter((name) => name !== written);
      const elsewhere = names.find((name) => name.split('.').at(-1) === parts.at(-1)?.toLowerCase());
      const hint = elsewhere ? `Did you mean "${elsewhere}"?` : suggest(written, names);
      throw new TidegateError('unknown_table', `No pipeline defines "${written}" for others to read. ${hint}`, { at });
    }
    if (found.statement.private && found.pipeline !== pipeline) {
      throw new TidegateError(
        'unknown_table',
        `"${written}" is private to the pipeline ${found.pipeline}. Remove PRIVATE or TEMPORARY there.`,
        { at },
      );
    }
    return found;
  }

  private addDataset(statement: DatasetStatement, pipeline: string, namespace: Namespace): void {
    const { parts, kind, expectations, columns, body, normalized, at } = statement;
    const name = qualify(withoutLive(parts), namespace, at);
    if (/^(?:main\.)?system\./.test(name))
      throw new TidegateError('invalid_name', '"system" is for Tidegate\'s own tables. Choose another name.', { at });
    const constrainsColumns = columns.some(({ type, notNull, generated }) => type ?? generated ?? notNull);
    const inlined = kind === 'view' && expectations.length === 0 && !constrainsColumns;
    const key = inlined && statement.private ? `${pipeline}:${name}` : name;
    const other = [this.datasets.get(`${pipeline}:${name}`), this.datasets.get(name)].find(
      (each) => each && (key === name || each.pipeline === pipeline),
    );
    if (other) {
      const there = `the pipeline ${other.pipeline}, at ${formatPlace(other.statement.at)}`;
      throw new TidegateError(
        'two_writers',
        `${shortName(name)} is also defined by ${there}. A table has one writer: rename or remove one.`,
        { at },
      );
    }
    const flows = body ? [{ name: '', once: false, body, cdc: undefined, namespace, normalized }] : [];
    this.datasets.set(key, { name, pipeline, statement, flows, inlined });
  }

  private addFlow(
    { name, target, once, body, cdc, replaceWhere, normalized, at }: FlowStatement,
    pipeline: string,
    namespace: Namespace,
  ): void {
    const refuse = (code: string, message: string) => new TidegateError(code, message, { at });
    const table = qualify(withoutLive(target), namespace, at);
    const dataset = this.datasets.get(table);
    if (dataset?.statement.kind !== 'streaming_table') {
      const message = `A flow writes to a streaming table, and ${shortName(table)} is none. Add: CREATE STREAMING TABLE ${shortName(table)};`;
      throw refuse('unknown_table', message);
    }
    if (dataset.pipeline !== pipeline) {
      const message = `${shortName(table)} belongs to the pipeline ${dataset.pipeline}. Move the flow there.`;
      throw refuse('two_writers', message);
    }
    if (dataset.flows.some((flow) => Boolean(flow.cdc) !== Boolean(cdc))) {
      const message = `${shortName(table)} can't take both changes and plain rows. Fill it with AUTO CDC flows alone.`;
      throw refuse('invalid_sql', message);
    }
    if (dataset.flows.some((flow) => [flow.cdc, cdc].some((each) => each?.isOfSnapshots))) {
      const message = `A snapshot has all the rows of ${shortName(table)}, so it must be its only flow. Put the sources together with UNION ALL.`;
      throw refuse('invalid_sql', message);
    }
    if (dataset.flows.some((flow) => flow.name === name)) {
      const message = `${shortName(table)} has two flows of one name. Give each its own, with CREATE FLOW.`;
      throw refuse('invalid_sql', message);
    }
    // The table's one set of clauses is what its flows say between them.
    for (const [clause, text] of Object.entries(cdc?.clauses ?? {})) {
      if (dataset.flows.every((flow) => (flow.cdc?.clauses[clause] ?? text) === text)) continue;
      throw refuse(
        'unsupported_sql',
        `The flows into ${shortName(table)} differ in ${clause}, which is not supported. Make their columns alike in views.`,
      );
    }
    dataset.flows.push({ name, once, body, cdc, replaceWhere, namespace, normalized });
  }
}
