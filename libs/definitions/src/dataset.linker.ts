import { createHash } from 'node:crypto';
import {
  DEFAULT_NAMESPACE,
  formatPlace,
  type Namespace,
  qualify,
  shortName,
  suggest,
  TidegateError,
} from '@tidegate/core';
import {
  canFail,
  type CreateStatement,
  type ParameterUse,
  parseCondition,
  parseStatements,
  RUN_DATE,
  type TableSource,
  translateQuery,
} from '@tidegate/sql';
import type { DefinitionOf } from './definition.schema.js';
import { type Flow, type PipelineFlows, quarantineShape, tablesRead } from './definitions.js';
import { toMilliseconds } from './duration.js';
import type { Findings } from './findings.js';
import { describeFlow, fileRelation, type Shape } from './flow.describer.js';
import { reachable, sortByNeeds } from './graph.js';
import { bindQuery, type BoundQuery, type Input, sourcesOf } from './query.binder.js';
import type { Rule, RuleCatalog } from './rule.catalog.js';
import { SYSTEM_TABLES } from './system.tables.js';

interface Dataset {
  name: string;
  pipeline: string;
  namespace: Namespace;
  statement: CreateStatement;
  /** A view without rules is not stored: its query is put in wherever it is read. */
  inlined: boolean;
}

/** Parses every pipeline, and finds what each name in their SQL means. */
export class DatasetLinker {
  readonly flows = new Map<string, Flow>();
  readonly views = new Map<string, BoundQuery>();
  /** By full name or, for a temporary view, by `pipeline:name`, since each pipeline can have its own. */
  private readonly datasets = new Map<string, Dataset>();
  private readonly reads = new Map<Dataset, Map<TableSource, Dataset>>();
  private readonly bound = new Map<Dataset, BoundQuery>();
  private readonly shapes = new Map<string, Shape>();

  private pipelineNames: string[] = [];

  constructor(
    private readonly catalog: RuleCatalog,
    private readonly findings: Findings,
  ) {}

  link(definitions: readonly DefinitionOf<'pipeline'>[]): PipelineFlows[] {
    this.pipelineNames = definitions.map(({ name }) => name);
    for (const definition of definitions) this.declare(definition);
    // After a syntax error, every reader of that dataset would be reported too.
    if (this.findings.errors.length > 0) return [];

    const all = [...this.datasets.values()];
    for (const dataset of all) this.reads.set(dataset, this.resolveReads(dataset));
    const { sorted, cycle } = sortByNeeds(all, (dataset) => this.reads.get(dataset)?.values() ?? []);
    if (cycle) {
      const message = `${cycle.map(({ name }) => shortName(name)).join(' reads ')}. Remove one of these reads.`;
      this.findings.error('cycle', message, cycle[0]?.statement.at);
    }
    for (const dataset of sorted) this.findings.attempt(() => this.bind(dataset));
    return definitions.map((definition) => this.assemble(definition));
  }

  /** A task's condition, which reads what a query can. Call it after `link`. */
  bindCondition(sql: string): BoundQuery {
    const query = bindQuery(parseCondition(sql), (source) =>
      this.target(source, this.find(source, '', DEFAULT_NAMESPACE)),
    );
    const { columns, open, streaming } = translateQuery(
      query.query,
      sourcesOf(query, (input) => ({ ...this.shapeOf(input), sql: '' })),
    );
    const isBoolean =
      columns.length === 1 && columns.every(({ type }) => type.kind === 'boolean' || type.kind === 'unknown');
    if (streaming || !(open || isBoolean))
      throw new TidegateError('invalid_sql', 'It must give one true or false, and read no STREAM.');
    return query;
  }

  private declare({ name: pipeline, body }: DefinitionOf<'pipeline'>): void {
    const namespace = namespaceOf(body.settings);
    const parsed = body.files.map(({ path, text }) =>
      parseStatements(text, path, new Map(Object.entries(body.variables))),
    );
    const errors = parsed.flatMap((file) => file.errors);
    const statements = parsed.flatMap((file) => file.statements);
    for (const error of errors) this.findings.error(error.code, error.reason, error.details.at);
    if (errors.length + statements.length === 0) {
      const at = { file: body.files[0]?.path ?? pipeline, line: 1, column: 1 };
      this.findings.error(
        'empty_pipeline',
        `The pipeline ${pipeline} is empty. Add a CREATE statement, or remove it.`,
        at,
      );
    }
    for (const statement of statements) {
      const name = this.findings.attempt(() => qualify(statement.parts, namespace, statement.at));
      if (name === undefined) continue;
      if (/^(?:main\.)?system\./.test(name)) {
        this.findings.error(
          'invalid_name',
          '"system" is for Tidegate\'s own tables. Choose another name.',
          statement.at,
        );
      }
      const inlined = statement.kind === 'view' && statement.expectations.length === 0;
      const key = inlined && statement.private ? `${pipeline}:${name}` : name;
      const other = [this.datasets.get(`${pipeline}:${name}`), this.datasets.get(name)].find(
        (each) => each && (key === name || each.pipeline === pipeline),
      );
      if (other) {
        const there = `the pipeline ${other.pipeline}, at ${formatPlace(other.statement.at)}`;
        const message = `${shortName(name)} is also defined by ${there}. A table has one writer: rename or remove one.`;
        this.findings.error('two_writers', message, statement.at);
      } else this.datasets.set(key, { name, pipeline, namespace, statement, inlined });
    }
  }

  private resolveReads({ pipeline, namespace, statement }: Dataset): Map<TableSource, Dataset> {
    const reads = new Map<TableSource, Dataset>();
    for (const source of statement.sources.filter((each) => each.kind === 'table')) {
      const found = this.findings.attempt(() => this.find(source, pipeline, namespace));
      if (found) reads.set(source, found);
    }
    return reads;
  }

  /** A name without a schema is looked for in the pipeline's own, and then in the default one. */
  private find(
    { parts, at }: Partial<TableSource> & { parts: string[] },
    pipeline: string,
    namespace: Namespace,
  ): Dataset {
    const found = [namespace, DEFAULT_NAMESPACE]
      .map((each) => qualify(parts, each, at))
      .flatMap((name) => this.datasets.get(`${pipeline}:${name}`) ?? this.datasets.get(name) ?? [])
      .at(0);
    const written = parts.join('.');
    if (!found) {
      const names = [...this.datasets.values()].map(({ name }) => shortName(name));
      const elsewhere = names.find(
        (name) => name.split('.').at(-1) === parts.at(-1)?.toLowerCase() && name !== written,
      );
      const hint = elsewhere
        ? `Did you mean "${elsewhere}"?`
        : suggest(
            written,
            names.filter((name) => name !== written),
          );
      throw new TidegateError('unknown_table', `No pipeline defines "${written}" for others to read. ${hint}`, { at });
    }
    if (found.statement.private && found.pipeline !== pipeline) {
      const message = `"${written}" is private to the pipeline ${found.pipeline}. Remove PRIVATE or TEMPORARY there.`;
      throw new TidegateError('unknown_table', message, { at });
    }
    return found;
  }

  private bind(dataset: Dataset): void {
    const { name, pipeline, statement } = dataset;
    const reads = this.reads.get(dataset) ?? new Map<TableSource, Dataset>();
    const tableSources = statement.sources.filter((source) => source.kind === 'table');
    const targets = tableSources.map((source) => reads.get(source));
    // The cause has been reported, where it lies.
    if (targets.some((target) => !target || (target.inlined && !this.bound.has(target)))) return;

    const expectations = this.catalog.rulesOf(statement);
    const parameters = [...statement.parameters, ...expectations.flatMap(parametersOfRule)];
    const query = bindQuery({ ...statement, parameters }, (source) => this.target(source, reads.get(source)));
    const streams = query.inputs.some(({ stream }) => stream);
    const flow: Flow = {
      table: name,
      pipeline,
      kind: statement.kind !== 'view' ? statement.kind : streams ? 'streaming_table' : 'materialized_view',
      query,
      expectations,
      tags: statement.expectations.flatMap((each) => ('tags' in each ? each.tags : [])),
      keepsRejected: keepsRejected(statement),
      comment: statement.comment,
      at: statement.at,
    };
    this.bound.set(dataset, query);
    if (!dataset.inlined) this.flows.set(name, flow);
    else if (!statement.private) this.views.set(name, query);

    const shape = describeFlow(flow, (input) => this.shapeOf(input));
    if (!dataset.inlined) this.shapes.set(name, shape);
  }

  private target(source: TableSource, dataset: Dataset | undefined): string | BoundQuery {
    const view = dataset?.inlined && this.bound.get(dataset);
    const name = shortName(dataset?.name ?? '');
    if (view && source.quarantine) {
      throw new TidegateError('invalid_sql', `The view ${name} has no rules, and so no quarantine.`, { at: source.at });
    }
    if (!view && source.stream && this.flows.get(dataset?.name ?? '')?.kind === 'materialized_view') {
      const message = `Each refresh rewrites ${name}, and this stream then needs a full refresh. Read it without STREAM.`;
      this.findings.warn('stream_of_rewritten', message, source.at);
    }
    return view || (dataset?.name ?? '');
  }

  private shapeOf(input: Input): Shape {
    if (input.kind === 'files') return fileRelation(input.source, input.source.schema);
    if (input.kind === 'system') {
      const { name, pipeline, at } = input;
      if (pipeline === undefined || this.pipelineNames.includes(pipeline))
        return { ...SYSTEM_TABLES[name], open: false };
      const message = `There is no pipeline "${pipeline}". ${suggest(pipeline, this.pipelineNames)}`;
      throw new TidegateError('unknown_pipeline', message, { at });
    }
    const { columns, open } = this.shapes.get(input.table) ?? { columns: [], open: true };
    return { ...(input.quarantine ? quarantineShape(columns) : { columns }), open };
  }

  private assemble({ name, body }: DefinitionOf<'pipeline'>): PipelineFlows {
    const flows = [...this.flows.values()].filter(({ pipeline }) => pipeline === name);
    const isOwn = (table: string) => this.flows.get(table)?.pipeline === name;
    const inputs = flows
      .flatMap(({ query }) => query.inputs)
      .flatMap((input) => (input.kind === 'table' && !isOwn(input.table) ? [[input.table, input.at] as const] : []));
    const unchecked = (body.settings.unchecked ?? []).flatMap((written, index) => {
      const at = this.findings.locate(['pipelines', name, 'unchecked', index]);
      return (
        this.findings.attempt(
          () => this.find({ parts: written.split('.'), at }, name, namespaceOf(body.settings)).name,
        ) ?? []
      );
    });
    const parameters = new Set(flows.flatMap(({ query }) => query.parameters.map((use) => use.name)));
    parameters.delete(RUN_DATE);
    const { mode, interval = '1s', monitor } = body.settings;
    return {
      name,
      flows,
      inputs: new Map(inputs.filter(([table], index) => inputs.findIndex(([first]) => first === table) === index)),
      unchecked: new Set(unchecked),
      isGate: flows.some(({ expectations }) => expectations.some(canFail)),
      atomic: body.settings.atomic ?? false,
      intervalMs: mode === 'continuous' ? toMilliseconds(interval) : undefined,
      monitor: { passRateDrop: monitor?.pass_rate_drop ?? 2, minRows: monitor?.min_rows ?? 100 },
      parameters: [...parameters].sort(),
      fingerprint: this.fingerprint(name, flows),
    };
  }

  /** Covers the views of other pipelines that it reads, since their SQL runs as its own. */
  private fingerprint(pipeline: string, flows: Flow[]): string {
    const own = [...this.datasets.values()].filter((dataset) => dataset.pipeline === pipeline);
    const views = reachable(own, (each) =>
      [...(this.reads.get(each)?.values() ?? [])].filter(({ inlined }) => inlined),
    );
    const statements = [...new Set([...own, ...views])].map(({ name, statement }) => name + statement.normalized);
    const fromCatalog = flows.flatMap(({ table, expectations }) =>
      expectations.filter(({ version }) => version !== null).map(({ name, text }) => `${table} ${name} ${text}`),
    );
    const content = [statements.sort(), flows.flatMap(tablesRead).sort(), ...fromCatalog.sort()];
    return createHash('sha256').update(JSON.stringify(content)).digest('hex');
  }
}

/** A catalog rule's are placed where the pipeline takes the rule. */
function parametersOfRule({ parameters, version, at }: Rule): ParameterUse[] {
  return version === null ? parameters : parameters.map(({ name }) => ({ name, at }));
}

function namespaceOf({ catalog = DEFAULT_NAMESPACE.catalog, schema = DEFAULT_NAMESPACE.schema }): Namespace {
  return { catalog, schema };
}

function keepsRejected({ properties }: CreateStatement): boolean {
  const property = properties.findLast(({ name }) => name.toLowerCase() === 'quarantine');
  const value = property?.value.toLowerCase() ?? 'true';
  if (value === 'true' || value === 'false') return value === 'true';
  throw new TidegateError('invalid_option', `'quarantine' is '${value}'. Use 'true' or 'false'.`, { at: property?.at });
}
