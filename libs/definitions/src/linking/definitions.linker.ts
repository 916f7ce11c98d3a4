import { type Place, required, suggest } from '@tidegate/core';
import { RuleCatalog } from '@tidegate/rules';
import { linkCluster } from '../datasets/cluster.linker.js';
import { DatasetLinker } from '../datasets/dataset.linker.js';
import { linkPrograms } from '../datasets/program.linker.js';
import { warnOfMistypedTags } from '../datasets/rule.advice.js';
import type { Definitions, PipelineDatasets } from '../definitions.js';
import { Findings } from '../findings.js';
import { GateChecker } from '../gates/gate.checker.js';
import { type DeclaredGate, GateGraph } from '../gates/gate.graph.js';
import { sortByNeeds } from '../graph.js';
import { continuousJobName, linkContinuous } from '../jobs/continuous.linker.js';
import { warnOfForEach } from '../jobs/for-each.checker.js';
import type { Job } from '../jobs/job.js';
import { linkJob } from '../jobs/job.linker.js';
import { refuseTriggerLoops } from '../jobs/table.trigger.js';
import { readerNameOf } from '../jobs/task.linker.js';
import type { Connection, Definition, DefinitionOf } from '../project/definition.schema.js';
import type { Path } from '../project/schema.issues.js';
import { checkDestination } from './destination.checker.js';
import { warnOfIgnoredKeys } from './ignored.keys.js';

/** What a job of a development target loses, so that it runs only when a person starts it. */
const UNATTENDED_OFF = { schedule: undefined, onNewFiles: undefined, onTableUpdate: undefined, subscriptions: [] };

/**
 * Links definitions to each other. Whatever is wrong goes to `findings`, and the result is then incomplete.
 * `standIns` take the place of the pipelines of their names.
 */
export function linkDefinitions(
  all: readonly Definition[],
  findings = new Findings(),
  standIns: ReadonlyMap<string, PipelineDatasets> = new Map(),
): Definitions {
  const pipelineDefinitions = ofKind(all, 'pipeline');
  const connections = postgresConnectionsAmong(all);
  const catalog = new RuleCatalog(ofKind(all, 'rule'), (rule, code, message) =>
    findings.error(code, message, ['rules', rule, 'constraint']),
  );
  const datasets = new DatasetLinker(
    catalog,
    { pipelines: pipelineDefinitions.map(({ name }) => name), connections: [...connections.keys()] },
    linkPrograms(ofKind(all, 'program'), findings),
    findings,
  );
  const pipelines = linkPipelines(all, datasets, standIns, findings);
  if (findings.errors.length === 0) warnOfMistypedTags(catalog.rules, datasets.datasets, findings);
  // Where a pipeline didn't parse, each task that runs it would be reported too.
  const jobBodies = pipelines.size < pipelineDefinitions.length ? [] : ofKind(all, 'job');

  for (const destination of ofKind(all, 'destination')) checkDestination(destination, findings);
  const destinations = new Map(ofKind(all, 'destination').map(({ name, body }) => [name, body]));
  const scope = {
    pipelines,
    jobs: new Map(jobBodies.map(({ name, body }) => [name, body])),
    connections,
    bindCondition: (sql: string) => datasets.bindCondition(sql),
    bindTaskQuery: (sql: string) => datasets.bindTaskQuery(sql),
    findTable: (name: string, at: Place | undefined) => datasets.findTable(name, at),
    knownColumnsOf: (table: string) => datasets.knownColumnsOf(table),
  };
  const linkedJobs = jobBodies.map((job) => linkJob(job, scope, destinations, findings));
  const jobs = childrenFirst(linkedJobs, findings);

  const declared = declaredGatesOf(pipelineDefinitions, jobBodies);
  if (findings.errors.length === 0) checkDeclaredGates(declared, pipelines, findings);
  const graph = new GateGraph(pipelines, datasets.datasets, jobs, declared, connections);
  const canCheckGates = findings.errors.length === 0;
  const continuous = pipelineDefinitions.flatMap((definition) => {
    const pipeline = pipelines.get(definition.name);
    return pipeline ? linkContinuous(definition, pipeline, jobs, destinations, findings) : [];
  });
  const linked = { pipelines, destinations, jobs: scope.jobs, datasets: datasets.datasets, views: datasets.views };
  if (findings.errors.length === 0) warnOfIgnoredKeys(all, linked, findings);
  const definitions = {
    pipelines: new Map([...pipelines].map(([name, pipeline]) => [name, { ...pipeline, ...graph.gating(name) }])),
    jobs: jobsByName([...jobs, ...continuous], all),
    rules: catalog.rules,
    connections,
    destinations,
    datasets: datasets.datasets,
    views: datasets.views,
    viewDatasets: datasets.viewDatasets,
  };
  if (canCheckGates) {
    new GateChecker(definitions, graph, findings).check();
    // A development target's triggers are checked too, although they are off.
    refuseTriggerLoops(
      { ...definitions, jobs: new Map([...jobs, ...continuous].map((job) => [job.name, job])) },
      findings,
    );
    warnOfForEach(definitions, findings);
  }
  return definitions;
}

function ofKind<Kind extends Definition['kind']>(all: readonly Definition[], kind: Kind): DefinitionOf<Kind>[] {
  return all.filter((each): each is DefinitionOf<Kind> => each.kind === kind);
}

function postgresConnectionsAmong(all: readonly Definition[]): Map<string, Connection> {
  const connections = new Map<string, Connection>();
  for (const { name, body } of ofKind(all, 'connection')) {
    if (body.postgres !== undefined) connections.set(name, { ...body, postgres: body.postgres });
  }
  return connections;
}

/** The pipelines by name, each with its datasets and its cluster. After a syntax error, only the stand-ins are left. */
function linkPipelines(
  all: readonly Definition[],
  datasets: DatasetLinker,
  standIns: ReadonlyMap<string, PipelineDatasets>,
  findings: Findings,
): Map<string, PipelineDatasets> {
  const linkable = ofKind(all, 'pipeline').filter(({ name }) => !standIns.has(name));
  const pipelines = new Map(datasets.link(linkable).map((pipeline) => [pipeline.name, pipeline]));
  for (const [name, standIn] of standIns) pipelines.set(name, standIn);
  for (const definition of linkable) {
    const pipeline = pipelines.get(definition.name);
    const cluster = linkCluster(definition, ofKind(all, 'connection'), findings);
    if (pipeline) pipeline.cluster = cluster;
  }
  return pipelines;
}

/** The jobs by name. A development target's jobs lose their triggers and alerts here, after they were checked. */
function jobsByName(jobs: readonly Job[], all: readonly Definition[]): Map<string, Job> {
  const inDevelopment = new Set<string>();
  for (const { kind, name, body } of all) {
    if (kind === 'job' && body.development) inDevelopment.add(name);
    if (kind === 'pipeline' && body.development) inDevelopment.add(continuousJobName(name));
  }
  return new Map(jobs.map((job) => [job.name, inDevelopment.has(job.name) ? { ...job, ...UNATTENDED_OFF } : job]));
}

/** Puts each job after the jobs that it runs, and reports jobs that run each other. */
function childrenFirst(jobs: Job[], findings: Findings): Job[] {
  const { sorted, cycle } = sortByNeeds(jobs, ({ tasks }) =>
    tasks.flatMap(({ work }) => (work.kind === 'job' ? jobs.filter(({ name }) => name === work.job) : [])),
  );
  if (cycle) {
    const names = cycle.map(({ name }) => name);
    const message = `The job ${names.join(' runs ')}. Remove one of these tasks.`;
    findings.error('cycle', message, ['jobs', required(names[0], 'a job on the cycle'), 'tasks']);
  }
  return sorted;
}

/** What each pipeline, and each task that reads tables without being one, has under `behind`. */
function declaredGatesOf(
  pipelines: readonly DefinitionOf<'pipeline'>[],
  jobs: readonly DefinitionOf<'job'>[],
): DeclaredGate[] {
  const declared: DeclaredGate[] = [];
  const add = (reader: string, owner: Path, gates: readonly string[] = []) =>
    declared.push(...gates.map((gate, index) => ({ reader, gate, path: [...owner, 'behind', index] })));
  for (const { name, body } of pipelines) add(name, ['pipelines', name], body.settings.behind);
  for (const { name, body } of jobs) {
    for (const [key, task] of Object.entries(body.tasks))
      add(readerNameOf(name, key, task), ['jobs', name, 'tasks', key], task.behind);
  }
  return declared;
}

/** Reports each name under `behind` that is not a gate. */
function checkDeclaredGates(
  declared: readonly DeclaredGate[],
  pipelines: ReadonlyMap<string, PipelineDatasets>,
  findings: Findings,
): void {
  const gates = [...pipelines.values()].filter(({ isGate }) => isGate).map(({ name }) => name);
  for (const { reader, gate, path } of declared.filter((each) => !gates.includes(each.gate))) {
    const fix = pipelines.has(gate) ? 'Give it a rule with ON VIOLATION FAIL UPDATE.' : suggest(gate, gates);
    findings.error('not_a_gate', `${reader} is to be behind "${gate}", which is not a gate. ${fix}`, path);
  }
}
