import { NAME_PATTERN, NAME_RULE, type Problem, required, suggest } from '@tidegate/core';
import type { z } from 'zod';
import { adviseOnQuality } from '../datasets/rule.advice.js';
import type { Definitions } from '../definitions.js';
import { Findings, type Locator } from '../findings.js';
import { linkDefinitions } from '../linking/definitions.linker.js';
import { NO_EFFECT, warnOfIgnoredTokens, warnOfUnusedVariables } from '../linking/ignored.keys.js';
import {
  type Definition,
  type PipelineBody,
  projectSchema,
  type Target,
  targetsSchema,
  valuesSchema,
} from './definition.schema.js';
import { PROJECT_FILE, ProjectFile } from './project.file.js';
import { describeIssues, type Path } from './schema.issues.js';
import { chooseTarget } from './target.reader.js';

type ParsedProject = z.output<typeof projectSchema>;

/** `NAME.ts.sql` is what the command makes of `NAME.ts`. */
const PIPELINE_FILE = /^pipelines\/(?:([^/]+?)(?:\.ts)?\.sql|([^/]+)\/.+\.sql)$/i;

export interface Project {
  name: string;
  definitions: Definition[];
  locate: Locator;
  /** Warnings about the project's files, variables and targets, which are no part of its definitions. */
  warnings: Problem[];
}

export interface Checked {
  definitions: Definitions;
  warnings: Problem[];
  advice: Problem[];
}

/** Checks a project by itself, as on a server that holds nothing else. */
export function checkProject(
  files: Record<string, string>,
  variables: Record<string, string> = {},
  target?: string,
): Checked {
  const project = readProject(files, variables, target);
  const findings = new Findings(project.locate);
  const definitions = linkDefinitions(project.definitions, findings);
  findings.throwIfAny();
  return {
    definitions,
    warnings: [...project.warnings, ...findings.warnings],
    advice: adviseOnQuality(definitions, [...definitions.pipelines.keys()]),
  };
}

/** Reads a project's files into definitions. `overrides` win over the target's variables, and those over the project's. */
export function readProject(
  files: Record<string, string>,
  overrides: Record<string, string> = {},
  targetName?: string,
): Project {
  const file = new ProjectFile(files[PROJECT_FILE]);
  const { findings } = file;

  // Variables and targets are read first, since the rest of the file can use them. Their errors are reported with the rest.
  const written = file.toValues();
  const declared = valuesSchema.safeParse(written?.variables ?? {}).data;
  const targets = targetsSchema.safeParse(written?.targets ?? {}).data;
  const target = targets && chooseTarget(targets, targetName);
  const variables = { ...declared, ...target?.variables, ...overrides };
  file.fillVariables(new Map(Object.entries(variables)), (name, at) => {
    // Where the targets are malformed, the variable may well be among them.
    if (targets) findings.error('unknown_variable', describeUnknownVariable(name, variables), at);
  });
  findings.throwIfAny();

  const parsed = parseProject(file);
  const pipelines = pipelineFiles(files, findings);
  for (const name of Object.keys(parsed?.pipelines ?? {})) {
    if (pipelines.has(name)) continue;
    const message = `There is no pipelines/${name}.sql. ${suggest(name, pipelines.keys())}`;
    findings.error('unknown_pipeline', message, ['pipelines', name]);
  }
  findings.throwIfAny();
  const project = required(parsed, 'a project that has no errors');

  warnOfIgnoredTokens(targets ?? {}, findings);
  warnOfUnusedVariables(variablesGiven(targets ?? {}, overrides), Object.values(files), findings);

  const definitions = definitionsOf(project, pipelines, variables, target);
  const locate: Locator = (path) => {
    const isOwn = definitions.some(({ kind, name }) => `${kind}s` === path[0] && name === path[1]);
    return isOwn ? findings.locate(path) : undefined;
  };
  return { name: project.name, definitions, locate, warnings: findings.warnings };
}

function describeUnknownVariable(name: string, variables: Record<string, string>): string {
  if (name.startsWith('secret.')) {
    return 'A secret, as ${secret.NAME}, can stand only in a destination, a connection, or the env of a command or a program.';
  }
  return `No variable "${name}" is set under "variables". ${suggest(name, Object.keys(variables))} For the text itself, write $\${${name}}.`;
}

/** The file's checked contents. Undefined where they have errors, which go to the file's findings. */
function parseProject(file: ProjectFile): ParsedProject | undefined {
  const values = file.toValues();
  const { data, error } = projectSchema.safeParse(values);
  if (!error) return data;
  for (const issue of describeIssues(projectSchema, values, error, 'The file')) {
    file.findings.error(issue.code, issue.message, issue.path);
  }
  return undefined;
}

/** The variables that the targets and the command set, each with its key in the file if it has one. */
function variablesGiven(targets: Record<string, Target>, overrides: Record<string, string>) {
  const given: { name: string; path?: Path }[] = [];
  for (const [targetName, target] of Object.entries(targets)) {
    for (const name of Object.keys(target.variables ?? {})) {
      given.push({ name, path: ['targets', targetName, 'variables', name] });
    }
  }
  for (const name of Object.keys(overrides)) given.push({ name });
  return given;
}

function definitionsOf(
  parsed: ParsedProject,
  pipelines: ReadonlyMap<string, PipelineBody['files']>,
  variables: Record<string, string>,
  target: Target | undefined,
): Definition[] {
  const project = parsed.name;
  const mode = target?.mode === 'development' ? { development: true as const } : {};
  const settings = new Map(Object.entries(parsed.pipelines ?? {}));
  const definitions: Definition[] = [];
  for (const [name, files] of pipelines) {
    const body = { files, variables, settings: settings.get(name) ?? {}, ...mode };
    definitions.push({ kind: 'pipeline', name, project, body });
  }
  for (const [name, body] of Object.entries(parsed.destinations ?? {})) {
    definitions.push({ kind: 'destination', name, project, body });
  }
  for (const [name, body] of Object.entries(parsed.connections ?? {})) {
    definitions.push({ kind: 'connection', name, project, body });
  }
  for (const [name, body] of Object.entries(parsed.programs ?? {})) {
    definitions.push({ kind: 'program', name, project, body });
  }
  for (const [name, body] of Object.entries(parsed.rules ?? {})) {
    definitions.push({ kind: 'rule', name, project, body });
  }
  for (const [name, body] of Object.entries(parsed.jobs ?? {})) {
    definitions.push({ kind: 'job', name, project, body: { ...body, ...mode } });
  }
  return definitions;
}

/** The SQL files of each pipeline, in order of path. */
function pipelineFiles(files: Record<string, string>, findings: Findings): Map<string, PipelineBody['files']> {
  const pipelines = new Map<string, PipelineBody['files']>();
  for (const [path, text] of Object.entries(files).sort(([a], [b]) => (a < b ? -1 : 1))) {
    const [, single, folder] = PIPELINE_FILE.exec(path) ?? [];
    const name = single ?? folder;
    if (/^pipelines\/.*\.ts$/.test(path)) {
      const message = 'Servers never run TypeScript. Deploy with the command, which compiles it to SQL.';
      findings.error('unsupported_sql', message, { file: path, line: 1, column: 1 });
    }
    if (name === undefined) {
      const message = `${path} has no effect. A project is ${PROJECT_FILE}, and the .sql files under pipelines/.`;
      if (path !== PROJECT_FILE) findings.warn(NO_EFFECT, message, undefined);
      continue;
    }
    if (NAME_PATTERN.test(name)) pipelines.set(name, [...(pipelines.get(name) ?? []), { path, text }]);
    else {
      const message = `"${name}" can't name a pipeline. Rename it, with ${NAME_RULE}.`;
      findings.error('invalid_name', message, { file: path, line: 1, column: 1 });
    }
  }
  return pipelines;
}
