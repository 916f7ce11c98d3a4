import { readdirSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { Ajv } from 'ajv';
import { describe, expect, it } from 'vitest';
import { parse } from 'yaml';
import { z } from 'zod';
import { projectSchema } from '../libs/definitions/src/project/definition.schema.js';
import { testFileSchema } from '../libs/testing/src/test.schema.js';
import { ROOT } from './support/project.folder.js';

/** What people write, which is what a zod schema takes in. Any text in `tidegate.yml` can be a variable. */
function jsonSchemaOf(schema: z.ZodType, title: string) {
  const override = ({ jsonSchema }) => {
    const { pattern, enum: choices } = jsonSchema;
    if (jsonSchema.type !== 'string' || !(pattern ?? choices)) return;
    delete jsonSchema.pattern;
    delete jsonSchema.enum;
    jsonSchema.anyOf = [pattern ? { pattern } : { enum: choices }, { pattern: '\\$\\{\\w+\\}' }];
  };
  return { title, ...z.toJSONSchema(schema, { io: 'input', target: 'draft-7', override }) };
}

const SCHEMAS = {
  tidegate: jsonSchemaOf(projectSchema, "A Tidegate project's tidegate.yml"),
  tests: jsonSchemaOf(testFileSchema, "A file of a Tidegate project's tests"),
};
const accepts = (kind: keyof typeof SCHEMAS, text: string) =>
  new Ajv({ strict: false }).validate(SCHEMAS[kind], parse(text));
const read = (...parts: string[]) => readFileSync(path.join(ROOT, ...parts), 'utf8');

describe('the JSON Schemas for editors', () => {
  // To write them afresh: npx vitest run test/schemas.test.ts -u
  it.each(Object.entries(SCHEMAS))('are those of the code: %s', async (name, schema) => {
    await expect(`${JSON.stringify(schema, null, 2)}\n`).toMatchFileSnapshot(`../schemas/${name}.schema.json`);
  });

  it.each(['bank', 'taxi'])('accept the files of the example %s', (example) => {
    expect(accepts('tidegate', read('examples', example, 'tidegate.yml'))).toBe(true);
    const files = readdirSync(path.join(ROOT, 'examples', example, 'tests')).filter((name) => name.endsWith('.yml'));
    expect(files.map((name) => accepts('tests', read('examples', example, 'tests', name)))).toEqual(
      files.map(() => true),
    );
  });

  it('accept a variable in place of a name, and refuse a misspelt key or choice', () => {
    expect(accepts('tidegate', 'name: a\npipelines: { p: { schema: "${schema}", engine: "${engine}" } }')).toBe(true);
    expect(accepts('tidegate', 'name: a\npipelines: { p: { engine: sprak } }')).toBe(false);
    expect(accepts('tidegate', 'name: a\njob: {}')).toBe(false);
    expect(accepts('tests', '[{ name: a, table: t, expect: { row: [] } }]')).toBe(false);
  });
});
