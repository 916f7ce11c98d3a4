// A generated project, as data. Every table has the columns uid, k and amount, and a negative amount is what gates reject.

export type Kind =
  /** A streaming table of a folder's files. */
  | 'loader'
  /** A materialized view of a folder's files. */
  | 'whole'
  /** A materialized view of the one row in rates.csv, whose amount is the rate. */
  | 'rates'
  | 'stream'
  /** A stream whose amounts are multiplied by the rate. */
  | 'priced_stream'
  /** AUTO CDC, which keeps each key's newest row. */
  | 'latest'
  /** A stream of such a table, with skipChangeCommits. */
  | 'skipper'
  /** REPLACE WHERE, which keeps for each date what its last run read. */
  | 'daily'
  | 'copy'
  | 'priced_copy'
  /** A validation table: one row, with the lowest amount. */
  | 'lowest'
  /** The same, of the run's date alone. */
  | 'lowest_of_day'
  /** A count and a sum for each key. */
  | 'sums'
  | 'view'
  | 'export';

export type RuleName =
  'warn' | 'drop' | 'unique' | 'fail' | 'share' | 'drop_share' | 'count' | 'average' | 'relative' | 'at_least';

export interface Dataset {
  /** Its first name, by which others refer to it through every rename. */
  role: string;
  name: string;
  pipeline: string;
  kind: Kind;
  /** The role of the table that it reads. */
  from?: string;
  /** For files: `in`, or `link`, which is a link to it. */
  folder?: string;
  onChange?: 'fail' | 'replace' | 'append';
  rule?: RuleName;
  /** It leaves out the rows with this key. */
  withoutKey?: number;
  /** The type that it gives its key, where that isn't the type that it reads. */
  keyType?: 'BIGINT' | 'DOUBLE';
  /** For a copy: whether a program makes it. For a folder that is read whole: whether it is taken as a snapshot. */
  isIndirect?: boolean;
  /** The name whose rows and history it has taken over. */
  renamedFrom?: string;
}

export interface Project {
  /** Each after those that it reads. */
  datasets: Dataset[];
  /** Whether the gate `audit` comes after `validate`, and not beside it. */
  areGatesChained: boolean;
  isIngestAtomic: boolean;
  /** Whether the covered tables are read as a dashboard would, and the gate `validate` has `delta_log: passed`. */
  hasDashboard?: boolean;
}

/** In the order of the nightly job. */
export const PIPELINES = ['ingest', 'clean', 'validate', 'audit', 'publish', 'export'];
export const GATES = ['validate', 'audit'];

export const isStream = ({ kind }: Dataset) =>
  ['loader', 'stream', 'priced_stream', 'latest', 'skipper'].includes(kind);
/** The streams whose rows are their own, and not made from events. */
export const isCorrectable = ({ kind }: Dataset) => ['loader', 'stream', 'priced_stream'].includes(kind);
export const hasProgram = ({ kind, isIndirect }: Dataset) => kind === 'copy' && isIndirect === true;
export const isSnapshot = ({ kind, isIndirect }: Dataset) => kind === 'whole' && isIndirect === true;
export const isStored = ({ kind }: Dataset) => kind !== 'view' && kind !== 'export';

export const byRole = ({ datasets }: Project, role: string | undefined) => datasets.find((each) => each.role === role)!;

export const pipelinesOf = ({ datasets }: Project) =>
  PIPELINES.filter((name) => datasets.some(({ pipeline }) => pipeline === name));

export function gatesBefore(project: Project, pipeline: string): string[] {
  if (pipeline === 'audit') return project.areGatesChained ? ['validate'] : [];
  const isLast = pipeline === 'publish' || pipeline === 'export';
  return isLast ? pipelinesOf(project).filter((name) => GATES.includes(name)) : [];
}

export function parentsOf(project: Project, { kind, from }: Dataset): Dataset[] {
  const roles = kind.startsWith('priced') ? [from, 'rates'] : [from];
  return project.datasets.filter(({ role }) => roles.includes(role));
}

export function withAncestors(project: Project, datasets: readonly Dataset[]): Set<Dataset> {
  const found = new Set(datasets);
  for (const dataset of found) for (const parent of parentsOf(project, dataset)) found.add(parent);
  return found;
}

export function withDescendants(project: Project, datasets: readonly Dataset[]): Dataset[] {
  return project.datasets.filter((each) => datasets.some((dataset) => withAncestors(project, [each]).has(dataset)));
}

/** These datasets, and those that stream from them, directly or not. */
export function withStreamsAfter(project: Project, datasets: readonly Dataset[]): Dataset[] {
  const found = [...datasets];
  for (const each of project.datasets) {
    if (isStream(each) && found.some(({ role }) => role === each.from)) found.push(each);
  }
  return found;
}

/** The datasets of these gates, and of the pipelines that they read. */
export function coveredBy(project: Project, gates: readonly string[]): Dataset[] {
  const own = project.datasets.filter(({ pipeline }) => gates.includes(pipeline));
  const pipelines = [...own, ...own.flatMap((each) => parentsOf(project, each))].map(({ pipeline }) => pipeline);
  return project.datasets.filter(({ pipeline }) => pipelines.includes(pipeline));
}

/** The table whose changes start the job `on_change`. */
export function watchedTableOf(project: Project): Dataset {
  return byRole(project, project.datasets.find(({ pipeline }) => pipeline === 'publish')!.from);
}

export function withDataset(project: Project, role: string, change: Partial<Dataset>): Project {
  return { ...project, datasets: project.datasets.map((each) => (each.role === role ? { ...each, ...change } : each)) };
}

/** The key by which a job exports. Several rows can have the same `k`. */
export const exportKeyOf = (job: string) => (job === 'report' ? 'uid' : 'k');
