import { type Problem, TidegateError } from '@tidegate/core';
import { chooseTarget, type Definition, PROJECT_FILE, readProject, readTargets } from '@tidegate/definitions';
import type { Change } from './definition.store.js';

/** A project's folder, as it is sent to a server. */
export interface ProjectFolder {
  files: Record<string, string>;
  variables?: Record<string, string>;
  target?: string;
}

/** The change that a deploy of this folder is, and the warnings about its files. `name` is the project's in the request's URL. */
export function changeOfProject(
  name: string,
  { files, variables, target }: ProjectFolder,
): { change: Change; warnings: Problem[] } {
  const { definitions, locate, ...project } = readProject(files, variables, target);
  if (project.name !== name)
    throw new TidegateError(
      'invalid_request',
      `The project is named ${project.name} in tidegate.yml, and ${name} in the URL.`,
    );
  const chosen = chooseTarget(readTargets(files[PROJECT_FILE] ?? '') ?? {}, target);
  const removes = (each: Definition) => each.project === name;
  return {
    change: { project: name, put: definitions, removes, locate, target: chosen?.name },
    warnings: project.warnings,
  };
}
