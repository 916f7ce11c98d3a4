import { packageVersion } from '@tidegate/core';

// The parts of OpenLineage's format that Tidegate writes.

const SPEC = 'https://openlineage.io/spec';

/** By the key under which it stands, the version and the name of each facet's schema. */
const FACET_SCHEMAS = {
  columnLineage: ['1-2-0', 'ColumnLineageDatasetFacet'],
  dataQualityAssertions: ['1-1-0', 'DataQualityAssertionsDatasetFacet'],
  dataQualityMetrics: ['1-0-0', 'DataQualityMetricsDatasetFacet'],
  documentation: ['1-1-0', 'DocumentationJobFacet'],
  errorMessage: ['1-0-1', 'ErrorMessageRunFacet'],
  jobType: ['2-0-4', 'JobTypeJobFacet'],
  lifecycleStateChange: ['1-0-1', 'LifecycleStateChangeDatasetFacet'],
  nominalTime: ['1-0-1', 'NominalTimeRunFacet'],
  outputStatistics: ['1-0-2', 'OutputStatisticsOutputDatasetFacet'],
  parent: ['1-2-0', 'ParentRunFacet'],
  schema: ['1-2-0', 'SchemaDatasetFacet'],
  symlinks: ['1-0-1', 'SymlinksDatasetFacet'],
  tags: ['1-0-0', 'TagsJobFacet'],
  version: ['1-0-1', 'DatasetVersionDatasetFacet'],
} as const;

export type Facets = Partial<Record<keyof typeof FACET_SCHEMAS, object>>;

/** The name of a job or a dataset. */
export interface Name {
  namespace: string;
  name: string;
}

export interface Dataset extends Name {
  facets?: Facets;
  inputFacets?: Facets;
  outputFacets?: Facets;
}

/** One execution of a job, which has an event for its start and one for its end. */
export interface Execution {
  job: Name & { facets?: Facets };
  run: { runId: string; facets?: Facets };
  inputs?: Dataset[];
  outputs?: Dataset[];
}

export type EventType = 'START' | 'COMPLETE' | 'FAIL' | 'ABORT';

const producer = () => `pkg:npm/tidegate@${packageVersion()}`;

/** Gives each facet the fields that say who wrote it, and by which schema. One that is undefined is left out. */
export function facets(contents: Facets): Facets {
  const described = Object.entries(FACET_SCHEMAS).flatMap(([key, [version, schema]]) => {
    const content = contents[key as keyof Facets];
    const _schemaURL = `${SPEC}/facets/${version}/${schema}.json#/$defs/${schema}`;
    return content ? [[key, { _producer: producer(), _schemaURL, ...content }] as const] : [];
  });
  return Object.fromEntries(described);
}

export function jobTypeFacet(jobType: 'JOB' | 'TASK' | 'QUERY' | 'TEST'): object {
  return { processingType: 'BATCH', integration: 'TIDEGATE', jobType };
}

export function parentFacet({ job, run }: Execution): object {
  return { run: { runId: run.runId }, job: { namespace: job.namespace, name: job.name } };
}

export function runEvent(eventType: EventType, time: Date, execution: Execution): object {
  return { ...header('RunEvent', time), eventType, ...execution };
}

export function datasetEvent(time: Date, dataset: Dataset): object {
  return { ...header('DatasetEvent', time), dataset };
}

function header(kind: 'RunEvent' | 'DatasetEvent', time: Date): object {
  return {
    eventTime: time.toISOString(),
    producer: producer(),
    schemaURL: `${SPEC}/2-0-2/OpenLineage.json#/$defs/${kind}`,
  };
}
