import { cp } from 'node:fs/promises';
import path from 'node:path';
import { packageFile } from '@tidegate/core';

/** The folder of a project that has its copies of the package's JSON Schemas. */
export const SCHEMAS_FOLDER = '.schemas';

/** Copies the package's JSON Schemas into a project, where every checkout finds them, wherever Tidegate is installed. */
export async function copySchemas(folder: string): Promise<void> {
  await cp(packageFile('schemas'), path.join(folder, SCHEMAS_FOLDER), { recursive: true });
}

/** The comment by which editors find the schema of a YAML file. `file` is that file's path from the project's folder. */
export function schemaLine(kind: 'tidegate' | 'tests', file: string): string {
  const schema = path.relative(path.dirname(file), path.join(SCHEMAS_FOLDER, `${kind}.schema.json`));
  return `# yaml-language-server: $schema=${schema.split(path.sep).join('/')}\n`;
}
