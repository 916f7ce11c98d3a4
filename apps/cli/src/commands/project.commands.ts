import { existsSync } from 'node:fs';
import { counted, listed, shortName } from '@tidegate/core';
import type { RefreshDescription } from '@tidegate/definitions';
import type { Applied } from '../../../api/src/definitions/definitions.schemas.js';
import type { ApiClient } from '../client/api.client.js';
import { isEmbedded, type Needs } from '../client/server.locator.js';
import type { Context } from '../context.js';
import { indent, printable } from '../output/text.js';
import { readProjectFiles } from '../project.files.js';

interface Options {
  var?: Record<string, string>;
}

/** A project that has been read from its folder. */
type LoadedProject = Awaited<ReturnType<typeof loadProject>>;

/**
 * Reads the folder, and refuses at once what is wrong with `tidegate.yml`. In the result, `send` deploys the project,
 * and `checkedLocally` is there if the whole project has been checked without a server.
 */
export async function loadProject(context: Context, variables: Record<string, string> = {}) {
  const files = await readProjectFiles(context.settings, context.sources);
  const { checkProject, readProject } = await import('@tidegate/definitions');
  const target = context.targetName;
  const { name, definitions } = readProject(files, variables, target);
  const followsFolder = await isEmbedded(context.settings);
  // Without any state the project can't refer to anything else, so it is checked here. A wrong one then creates no state.
  const hasNoState = followsFolder && !existsSync(context.settings.stateFolder);
  const checkedLocally = hasNoState ? checkProject(files, variables, target) : undefined;

  const send = (client: ApiClient, { dryRun = false, force = false } = {}) =>
    client.call<Applied>('PUT', ['projects', name], {
      // Embedded state belongs to this folder, whichever target is chosen.
      body: { files, variables, target, any_target: followsFolder ? true : undefined },
      query: { dry_run: dryRun, force: force ? true : undefined, ...context.why },
    });
  return { name, definitions, folder: { files, variables, target }, send, checkedLocally };
}

/**
 * Connects to the server and, if its state is embedded, first deploys the folder to it. Any other server changes only
 * by `deploy`.
 */
export async function connectDeployed(context: Context, needs?: Needs): Promise<ApiClient> {
  const project = (await isEmbedded(context.settings)) ? await loadProject(context) : undefined;
  const client = context.connect(needs);
  if (!project) return client;
  const { changed, removed, renamed, warnings } = await project.send(client);
  if (changed.length + removed.length > 0) context.say(`Deployed the changes to ${listed([...changed, ...removed])}.`);
  for (const { from, to } of renamed) context.say(`Renamed ${shortName(from)} to ${shortName(to)}.`);
  context.sayProblems('warning', warnings);
  return client;
}

/** What a deploy would do, with the SQL checked against the sources. */
async function tryDeploy(context: Context, { definitions, send, checkedLocally }: LoadedProject): Promise<Applied> {
  if (!checkedLocally) return send(context.connect(), { dryRun: true });
  const { probeAlone } = await import('../server/lone.prober.js');
  const { warnings, tables, views } = await probeAlone(context.settings, checkedLocally.definitions);
  const added = definitions.map((each) => `${each.kind} ${each.name}`);
  return {
    revision: 0,
    added,
    changed: [],
    removed: [],
    renamed: [],
    warnings: [...checkedLocally.warnings, ...warnings],
    advice: checkedLocally.advice,
    tables,
    views,
  };
}

export async function check(context: Context, options: Options): Promise<void> {
  const project = await loadProject(context, options.var);
  const { name, definitions } = project;
  const answer = await tryDeploy(context, project);
  context.sayProblems('warning', answer.warnings);
  context.sayProblems('advice', answer.advice);
  const { views = [] } = answer;
  if (views.length > 0)
    context.say(['How each materialized view is refreshed:', ...indent(views.map(refreshLine))].join('\n'));
  const count = (kind: string) => counted(definitions.filter((each) => each.kind === kind).length, kind);
  context.print(
    answer,
    ({ warnings }) =>
      `${name} is valid: ${listed([count('pipeline'), count('job'), counted(warnings.length, 'warning')])}.`,
  );
}

function refreshLine({ table, techniques, obstacles, is_certain }: RefreshDescription): string {
  const sentences = [...obstacles];
  if (techniques.length > 0 && obstacles.length > 0) sentences.unshift('Some changes make it read more.');
  if (techniques.length > 0) sentences.unshift(`incrementally, by ${techniques.join(' or ')}.`);
  else sentences.unshift(is_certain ? 'in full.' : 'not known.');
  return printable(`${shortName(table)}: ${sentences.join(' ')}`);
}

const EFFECTS: Record<Applied['tables'][number]['effect'], string> = {
  created: 'is created',
  new_rows_only: 'changes for new rows only',
  recomputed: 'is recomputed',
  needs_full_refresh: 'needs a full refresh',
};

export async function deploy(
  context: Context,
  options: Options & { dryRun?: boolean; force?: boolean },
): Promise<void> {
  const project = await loadProject(context, options.var);
  const { target } = context;
  const name = target ? `${project.name} (target ${target.name})` : project.name;
  if (target?.mode === 'development')
    context.say(`${target.name} is a development target, so it fires no schedules and sends no alerts.`);
  const answer = await (options.dryRun ? tryDeploy(context, project) : project.send(context.connect(), options));
  context.sayProblems('warning', answer.warnings);
  context.print(answer, () => formatDeploy(name, answer, options.dryRun ?? false));
}

function formatDeploy(name: string, answer: Applied, isDryRun: boolean): string {
  const { revision, added, changed, removed, renamed, tables } = answer;
  const changes = [
    ...added.map((what) => `  added ${what}`),
    ...changed.map((what) => `  changed ${what}`),
    ...removed.map((what) => `  removed ${what}`),
    ...renamed.map(({ from, to }) => `  renamed table ${shortName(from)} to ${shortName(to)}`),
  ];
  const title = isDryRun
    ? `Nothing was deployed. In ${name}, this would be:`
    : `Deployed ${name} as revision ${revision}:`;
  const lines = changes.length > 0 ? [title, ...changes] : [`${name} is deployed already, unchanged.`];
  if (tables.length > 0) lines.push('At the next run:');
  for (const { table, effect, reason } of tables) {
    const why = reason ? `. ${printable(reason)}` : '';
    lines.push(`  ${shortName(table)} ${EFFECTS[effect]}${why}`);
  }
  return lines.join('\n');
}
