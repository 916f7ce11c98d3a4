import type { Random } from '../random.js';
import { coveredBy, type Dataset, gatesBefore, isStream, type Kind, type Project, type RuleName } from './project.js';

export const MILD_RULES: RuleName[] = ['warn', 'drop', 'drop', 'unique'];
export const STREAM_RULES: RuleName[] = [
  'fail',
  'share',
  'share',
  'drop_share',
  'count',
  'average',
  'relative',
  'at_least',
];
export const VIEW_RULES: RuleName[] = ['fail', 'share'];

const hasRows = ({ kind }: Dataset) => !['rates', 'lowest', 'lowest_of_day'].includes(kind);
const canBeStreamed = (dataset: Dataset) =>
  isStream(dataset) && dataset.kind !== 'latest' && dataset.kind !== 'skipper';

export function generateProject(random: Random): Project {
  const project: Project = { datasets: [], areGatesChained: random.chance(0.5), isIngestAtomic: random.chance(0.2) };
  const add = (pipeline: string, role: string, kind: Kind, more: Partial<Dataset> = {}) =>
    project.datasets.push({ role, name: role, pipeline, kind, ...more });
  const files = () => ({
    folder: random.oneOf('in', 'in', 'link'),
    onChange: random.oneOf('replace', 'replace', 'append', 'fail'),
  });
  const has = (role: string) => project.datasets.some((each) => each.role === role);

  const isStreamed = random.chance(0.85);
  add('ingest', 'bronze', isStreamed ? 'loader' : 'whole', files());
  if (random.chance(0.4)) add('ingest', 'twin', random.oneOf('loader', 'loader', 'whole'), files());
  if (isStreamed && random.chance(0.35)) {
    add('ingest', 'rates', 'rates');
    add('ingest', 'priced', 'priced_stream', { from: 'bronze' });
  }
  if (isStreamed && random.chance(0.3)) add('ingest', 'latest', 'latest', { from: 'bronze' });
  if (has('latest') && random.chance(0.4)) add('ingest', 'first_seen', 'skipper', { from: 'latest' });
  if (random.chance(0.35)) {
    const source = random.pick(project.datasets.filter(hasRows))!;
    add('clean', 'cleaned', canBeStreamed(source) ? 'stream' : 'copy', {
      from: source.role,
      rule: random.pick(MILD_RULES),
    });
  }
  if (!has('cleaned') && random.chance(0.25))
    add('clean', 'by_day', 'daily', { from: random.pick(project.datasets.filter(hasRows))!.role });

  /** Behind a gate, only what the gate holds may be read. */
  const readable = (pipeline: string) => {
    const gates = gatesBefore(project, pipeline);
    const all =
      gates.length > 0 ? coveredBy(project, gates) : project.datasets.filter((each) => each.pipeline !== 'validate');
    return all.filter((each) => hasRows(each) && each.pipeline !== pipeline);
  };
  const addJudge = (pipeline: string, role: string) => {
    const source = random.pick(readable(pipeline))!;
    const streams: Kind[] = canBeStreamed(source) ? ['stream', 'stream', 'stream'] : [];
    const kind = random.oneOf<Kind>('lowest', 'lowest_of_day', 'copy', ...streams);
    const rule = random.pick(kind === 'stream' ? STREAM_RULES : kind === 'copy' ? VIEW_RULES : ['fail' as const]);
    add(pipeline, role, kind, { from: source.role, rule });
  };
  addJudge('validate', 'silver');
  if (has('rates') && random.chance(0.7)) add('validate', 'rate_checks', 'lowest', { from: 'rates', rule: 'fail' });
  if (random.chance(0.1)) add('validate', 'direct', 'loader', { ...files(), rule: random.pick(STREAM_RULES) });
  if (random.chance(0.25)) addJudge('audit', 'audited');

  for (const role of ['gold', 'report'].slice(0, random.between(1, 2))) {
    const source = random.pick(readable('publish'))!;
    const kinds: Kind[] = ['copy', 'copy', 'sums', 'view', 'daily'];
    if (canBeStreamed(source)) kinds.push('stream', 'stream');
    if (source.kind === 'latest') kinds.push('skipper', 'skipper', 'skipper');
    if (coveredBy(project, gatesBefore(project, 'publish')).some(({ kind }) => kind === 'rates'))
      kinds.push('priced_copy');
    add('publish', role, random.pick(kinds)!, { from: source.role });
  }
  if (random.chance(0.15)) add('export', 'sales', 'export', { from: random.pick(readable('export'))!.role });
  for (const dataset of project.datasets) dataset.isIndirect = random.chance(0.5);
  project.hasDashboard = random.chance(0.5);
  return project;
}
