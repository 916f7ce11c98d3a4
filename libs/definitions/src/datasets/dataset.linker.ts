import { connectorOf, isSourceCall, type Shape } from '@tidegate/connectors';
import { DEFAULT_NAMESPACE, type Place, shortName, suggest, TidegateError, toMilliseconds } from '@tidegate/core';
import type { Rule, RuleCatalog } from '@tidegate/rules';
import {
  canFail,
  type Cdc,
  type Column,
  type DatasetStatement,
  type EngineName,
  type ParameterUse,
  parseCondition,
  type ParsedQuery,
  parseQuery,
  type ProgramDefinition,
  queryOf,
  RUN_DATE,
  selectAll,
  type TableSource,
} from '@tidegate/sql';
import { type Dataset, type PipelineDatasets, quarantineShape } from '../definitions.js';
import type { Findings } from '../findings.js';
import { sortByNeeds } from '../graph.js';
import type { DefinitionOf, PipelineSettings } from '../project/definition.schema.js';
import { sparingDeletes } from './change.rules.js';
import { dropUnsafeClustering, ignoredClustering } from './clustering.js';
import { type DatasetShape, describeDataset, describeView } from './dataset.describer.js';
import { fingerprintOf } from './dataset.fingerprint.js';
import { DatasetRegistry, type DeclaredDataset, type DeclaredFlow, namespaceOf } from './dataset.registry.js';
import { attachPrograms } from './program.linker.js';
import {
  bindQuery,
  type BoundQuery,
  connectionOf,
  datasetQuery,
  type DatasetQuery,
  type Input,
  isOutside,
  throughView,
  translateBound,
} from './query.binder.js';
import { checkTableRead, checkViewRead } from './read.checks.js';
import { markProtected } from './refresh.protection.js';
import { keepAggregateAsView } from './stream.aggregate.js';
import { SYSTEM_TABLES } from './system.tables.js';
import {
  allowsEmptySnapshot,
  allowsFullRefresh,
  ignoredProperties,
  keepsRejected,
  renamedFrom,
} from './table.properties.js';

const tableSources = ({ body }: DeclaredFlow) => body.sources.filter((source) => source.kind === 'table');

/** Finds what each name in the pipelines' SQL means, and checks their queries. */
export class DatasetLinker {
  /** The stored datasets, each after those that it reads. */
  readonly datasets = new Map<string, Dataset>();
  /** The views that any query can read, by full name. */
  readonly views = new Map<string, BoundQuery>();
  readonly viewDatasets = new Map<string, Dataset>();
  private readonly registry: DatasetRegistry;
  /** For each dataset, the dataset that each table name in its SQL means. */
  private readonly reads = new Map<DeclaredDataset, Map<TableSource, DeclaredDataset>>();
  /** The queries of the views that aren't stored, private ones included. */
  private readonly boundViews = new Map<DeclaredDataset, BoundQuery>();
  private readonly shapes = new Map<string, DatasetShape>();

  constructor(
    private readonly catalog: RuleCatalog,
    private readonly names: { pipelines: readonly string[]; connections: readonly string[] },
    private readonly programs: ReadonlyMap<string, ProgramDefinition>,
    private readonly findings: Findings,
  ) {
    this.registry = new DatasetRegistry(findings);
  }

  link(definitions: readonly DefinitionOf<'pipeline'>[]): PipelineDatasets[] {
    for (const definition of definitions) this.registry.declare(definition);
    for (const { body } of this.registry.all.flatMap(({ flows }) => flows))
      attachPrograms(body, this.programs, this.findings);
    // After a syntax error, every reader of that dataset would be reported too.
    if (this.findings.errors.length > 0) return [];

    const { all } = this.registry;
    for (const dataset of all) this.reads.set(dataset, this.resolveReads(dataset));
    for (const [dataset, reads] of this.reads) keepAggregateAsView(dataset, reads, this.findings);
    const { sorted, cycle } = sortByNeeds(all, (dataset) => this.reads.get(dataset)?.values() ?? []);
    if (cycle) {
      const message = `${cycle.map(({ name }) => shortName(name)).join(' reads ')}. Remove one of these reads.`;
      this.findings.error('cycle', message, cycle[0]?.statement.at);
    }
    const engines = new Map(definitions.map(({ name, body }) => [name, body.settings.engine]));
    for (const dataset of sorted)
      this.findings.attempt(() => this.bind(dataset, engines.get(dataset.pipeline) ?? 'duckdb'));
    markProtected(this.datasets);
    for (const { message, at } of dropUnsafeClustering(this.datasets)) this.findings.warn('no_effect', message, at);
    return definitions.map((definition) => this.assemble(definition));
  }

  /** Binds a task's condition, which can read whatever a query can. Call `link` first. */
  bindCondition(sql: string): BoundQuery {
    const { query, columns, open, streaming } = this.bindOutsidePipelines(parseCondition(sql));
    const isBoolean =
      columns.length === 1 && columns.every(({ type }) => type.kind === 'boolean' || type.kind === 'unknown');
    if (streaming || !(open || isBoolean))
      throw new TidegateError('invalid_sql', 'It must give one true or false, and read no STREAM.');
    return query;
  }

  /** Binds the query of a task's `values` or `for_each`, and gives its columns if they are known. Call `link` first. */
  bindTaskQuery(sql: string): { query: BoundQuery; columns: string[] | undefined } {
    const { query, columns, open, streaming } = this.bindOutsidePipelines(parseQuery(sql));
    if (streaming) throw new TidegateError('invalid_sql', 'It must read no STREAM.');
    return { query, columns: open ? undefined : columns.map(({ name }) => name) };
  }

  private bindOutsidePipelines(parsed: ParsedQuery) {
    const query = bindQuery(parsed, (source) =>
      this.target(source, this.registry.find(source.parts, source.at, '', DEFAULT_NAMESPACE)),
    );
    return { ...translateBound(query, (input) => ({ ...this.shapeOf(input), sql: '' })), query };
  }

  /** The full name of a stored table that a task names. Call `link` first. */
  findTable(written: string, at: Place | undefined): string {
    const { name, inlined } = this.registry.find(written.split('.'), at, '', DEFAULT_NAMESPACE);
    if (!inlined) return name;
    const message = `${written} is a view, which is not stored. Make it a MATERIALIZED VIEW.`;
    throw new TidegateError('unknown_table', message, { at });
  }

  /** A stored table's columns, if its SQL alone gives them all. */
  knownColumnsOf(table: string): Column[] | undefined {
    const shape = this.shapes.get(table);
    return shape && !shape.open ? shape.columns : undefined;
  }

  private resolveReads({ pipeline, flows }: DeclaredDataset): Map<TableSource, DeclaredDataset> {
    const reads = new Map<TableSource, DeclaredDataset>();
    for (const flow of flows) {
      for (const source of tableSources(flow)) {
        const found = this.findings.attempt(() =>
          this.registry.find(source.parts, source.at, pipeline, flow.namespace),
        );
        if (found) reads.set(source, found);
      }
    }
    return reads;
  }

  private bind(dataset: DeclaredDataset, engine: EngineName): void {
    const { name, pipeline, statement, inlined } = dataset;
    const reads = this.reads.get(dataset) ?? new Map<TableSource, DeclaredDataset>();
    const targets = dataset.flows.flatMap(tableSources).map((source) => reads.get(source));
    // A name that is unknown, or a view that didn't link, has been reported already.
    if (targets.some((target) => !target || (target.inlined && !this.boundViews.has(target)))) return;

    const cdc = cdcOf(dataset.flows);
    const expectations = this.catalog
      .rulesOf(statement)
      .map((rule) => (cdc && !cdc.isOfSnapshots ? sparingDeletes(rule, cdc) : rule));
    const flows = dataset.flows.map(({ name: flow, once, body, replaceWhere }) => {
      const parsed = inlined ? withColumnNames(body, statement) : body;
      const bound = bindQuery(parsed, (source) => this.target(source, reads.get(source)), { flow });
      const parameters = [...bound.parameters, ...(replaceWhere?.parameters ?? [])];
      return { ...bound, parameters, name: flow, once, replaceWhere: replaceWhere?.condition };
    });
    this.warnOfIgnored(dataset);
    const declared = inlined ? [] : statement.columns;
    const target = {
      declared: cdc ? [] : declared,
      allowsGaps: flows.some((flow) => flow.name !== ''),
      at: statement.at,
    };
    const query = datasetQuery(flows, target, expectations.flatMap(parametersOfRule));
    const linked: Dataset = {
      table: name,
      pipeline,
      engine,
      kind: storedKindOf(statement, query),
      query,
      declared,
      cdc,
      refreshPolicy: statement.refreshPolicy,
      clusterBy: statement.clusterBy,
      expectations,
      tags: statement.expectations.flatMap((each) => ('tags' in each ? each.tags : [])),
      keepsRejected: keepsRejected(statement),
      allowsFullRefresh: allowsFullRefresh(statement),
      allowsEmptySnapshot: allowsEmptySnapshot(statement),
      renamedFrom: renamedFrom(statement, name),
      comment: statement.comment,
      fingerprint: fingerprintOf([dataset], [{ table: name, expectations, query }], this.reads),
      at: statement.at,
    };
    const [firstFlow] = flows;
    if (inlined && firstFlow) this.addView(dataset, linked, throughView(firstFlow, { name, pipeline }));
    else this.addStored(linked);
  }

  private addView(declared: DeclaredDataset, linked: Dataset, view: BoundQuery): void {
    // A view's shape isn't kept, but describing it checks its query.
    describeView(linked, (input) => this.shapeOf(input));
    this.warnOfIgnoredClustering(linked, undefined);
    this.boundViews.set(declared, view);
    if (declared.statement.private) return;
    this.views.set(declared.name, view);
    this.viewDatasets.set(declared.name, linked);
  }

  /** The dataset is added before it is checked, so an error in its query doesn't hide it from its readers. */
  private addStored(linked: Dataset): void {
    this.datasets.set(linked.table, linked);
    const shape = describeDataset(linked, (input) => this.shapeOf(input));
    this.shapes.set(linked.table, shape);
    this.warnOfIgnoredClustering(linked, shape);
  }

  private warnOfIgnoredClustering(dataset: Dataset, stored: DatasetShape | undefined): void {
    for (const { message, at } of ignoredClustering(dataset, stored)) this.findings.warn('no_effect', message, at);
  }

  private warnOfIgnored({ statement, flows, inlined }: DeclaredDataset): void {
    const sources = flows.flatMap(({ body }) => body.sources);
    const options = sources.filter(isSourceCall).flatMap((call) => connectorOf(call).ignoredOptions(call));
    const ignored = [...ignoredProperties(statement, !inlined, cdcOf(flows)?.isOfSnapshots === true), ...options];
    for (const { message, at } of ignored) this.findings.warn('no_effect', message, at);
  }

  /** What a table source stands for: a stored table's full name, or a view's query. */
  private target(source: TableSource, dataset: DeclaredDataset | undefined): string | BoundQuery {
    const table = dataset?.name ?? '';
    const view = dataset?.inlined ? this.boundViews.get(dataset) : undefined;
    if (view) checkViewRead(source, table, this.findings);
    else checkTableRead(source, this.datasets.get(table), this.findings);
    return view ?? table;
  }

  private shapeOf(input: Input): Shape {
    if (input.kind === 'system') this.requireKnown('pipeline', input.pipeline, input.at);
    this.requireKnown('connection', connectionOf(input), input.at);
    return declaredShape(input, this.shapes);
  }

  private requireKnown(kind: 'pipeline' | 'connection', name: string | undefined, at: Place): void {
    const known = kind === 'pipeline' ? this.names.pipelines : this.names.connections;
    if (name === undefined || known.includes(name)) return;
    throw new TidegateError(`unknown_${kind}`, `There is no ${kind} "${name}". ${suggest(name, known)}`, { at });
  }

  private assemble({ name, body: { settings } }: DefinitionOf<'pipeline'>): PipelineDatasets {
    const datasets = [...this.datasets.values()].filter(({ pipeline }) => pipeline === name);
    const declared = this.registry.all.filter(({ pipeline }) => pipeline === name);
    const parameters = new Set(datasets.flatMap(({ query }) => query.parameters.map((use) => use.name)));
    parameters.delete(RUN_DATE);
    const { mode, interval = '1s', monitor } = settings;
    return {
      name,
      datasets,
      inputs: this.inputsOf(name, datasets),
      unchecked: this.uncheckedOf(name, settings),
      isGate: datasets.some(({ expectations }) => expectations.some(canFail)),
      atomic: settings.atomic ?? false,
      logsPassed: settings.delta_log === 'passed',
      intervalMs: mode === 'continuous' ? toMilliseconds(interval) : undefined,
      monitor: { passRateDrop: monitor?.pass_rate_drop ?? 2, minRows: monitor?.min_rows ?? 100 },
      parameters: [...parameters].sort(),
      fingerprint: fingerprintOf(declared, datasets, this.reads),
    };
  }

  /** The tables of other pipelines that a pipeline's datasets read, each with the place of its first read. */
  private inputsOf(pipeline: string, datasets: readonly Dataset[]): Map<string, Place> {
    const inputs = new Map<string, Place>();
    for (const input of datasets.flatMap(({ query }) => query.inputs)) {
      if (input.kind !== 'table' || inputs.has(input.table)) continue;
      if (this.datasets.get(input.table)?.pipeline !== pipeline) inputs.set(input.table, input.at);
    }
    return inputs;
  }

  /** The full names of the tables that a pipeline lists under `unchecked`. */
  private uncheckedOf(pipeline: string, settings: PipelineSettings): Set<string> {
    const unchecked = new Set<string>();
    settings.unchecked?.forEach((written, index) => {
      const at = this.findings.locate(['pipelines', pipeline, 'unchecked', index]);
      const found = this.findings.attempt(() =>
        this.registry.find(written.split('.'), at, pipeline, namespaceOf(settings)),
      );
      if (found) unchecked.add(found.name);
    });
    return unchecked;
  }
}

/** What the SQL alone says of an input's columns. `shapes` describes the datasets that were linked before. */
export function declaredShape(input: Input, shapes: ReadonlyMap<string, DatasetShape>): Shape {
  if (isOutside(input)) return connectorOf(input).declaredShape(input.source);
  if (input.kind === 'system') return { columns: SYSTEM_TABLES[input.name].columns, open: false };
  const { columns, judged, open } = shapes.get(input.table) ?? { columns: [], judged: [], open: true };
  return input.quarantine ? { ...quarantineShape(judged), open } : { columns, open };
}

/** A view with rules is stored: as a streaming table if it reads a stream, and otherwise as a materialized view. */
function storedKindOf({ kind }: DatasetStatement, { inputs }: DatasetQuery): Dataset['kind'] {
  if (kind !== 'view') return kind;
  return inputs.some(({ stream }) => stream) ? 'streaming_table' : 'materialized_view';
}

/** The clauses of AUTO CDC that a dataset's flows give between them. Where two give a clause, the first one's counts. */
function cdcOf(flows: readonly DeclaredFlow[]): Cdc | undefined {
  const [first, ...others] = flows.flatMap(({ cdc }) => cdc ?? []);
  if (!first) return undefined;
  return others.reduce((all, each) => ({ ...each, ...all, clauses: { ...each.clauses, ...all.clauses } }), first);
}

/** A view's column list names its columns in order. */
function withColumnNames(body: ParsedQuery, { columns, at }: DatasetStatement): ParsedQuery {
  if (columns.length === 0) return body;
  const from = {
    kind: 'item' as const,
    source: { kind: 'query' as const, query: body.query },
    alias: 'view',
    columns: columns.map(({ name }) => name),
    at,
  };
  return { ...body, query: queryOf(selectAll(at, from), at) };
}

/** The parameters that a rule uses. A catalog rule's parameters are reported at the place where the pipeline takes the rule. */
function parametersOfRule({ parameters, version, at }: Rule): ParameterUse[] {
  return version === null ? parameters : parameters.map(({ name }) => ({ name, at }));
}
