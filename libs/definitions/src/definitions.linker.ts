import { suggest } from '@tidegate/core';
import { DatasetLinker } from './dataset.linker.js';
import type { Definition } from './definition.schema.js';
import type { Definitions } from './definitions.js';
import { Findings } from './findings.js';
import { GateChecker } from './gate.checker.js';
import { GateGraph } from './gate.graph.js';
import { linkJob } from './job.linker.js';

/** Links definitions to each other. Whatever is wrong goes to `findings`, and the result is then incomplete. */
export function linkDefinitions(all: readonly Definition[], findings = new Findings()): Definitions {
  const bodies = all.filter((definition) => definition.kind === 'pipeline');
  const datasets = new DatasetLinker(findings);
  const pipelines = new Map(datasets.link(bodies).map((pipeline) => [pipeline.name, pipeline]));
  const jobs =
    pipelines.size < bodies.length
      ? []
      : all.filter((definition) => definition.kind === 'job').map((job) => linkJob(job, pipelines, findings));

  const declared = new Map(bodies.map(({ name, body }) => [name, body.settings.behind ?? []]));
  const gates = [...pipelines.values()].filter(({ isGate }) => isGate).map(({ name }) => name);
  for (const [name, behind] of findings.errors.length === 0 ? declared : []) {
    behind.forEach((gate, index) => {
      if (gates.includes(gate)) return;
      const fix = pipelines.has(gate) ? 'Give it a rule with ON VIOLATION FAIL UPDATE.' : suggest(gate, gates);
      findings.error('not_a_gate', `${name} is to be behind "${gate}", which is not a gate. ${fix}`, [
        'pipelines',
        name,
        'behind',
        index,
      ]);
    });
  }

  const graph = new GateGraph(pipelines, datasets.flows, jobs, declared);
  if (findings.errors.length === 0) new GateChecker(graph, findings).check();
  return {
    pipelines: new Map([...pipelines].map(([name, pipeline]) => [name, { ...pipeline, ...graph.gating(name) }])),
    jobs: new Map(jobs.map((job) => [job.name, job])),
    flows: datasets.flows,
    views: datasets.views,
  };
}
