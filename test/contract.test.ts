// What programs can rely on, one fact a line. `npm test -- -u` adds to the list, and takes nothing from it.
import { readFileSync } from 'node:fs';
import { expect, it } from 'vitest';

const PROMISED = 'test/fixtures/promised.txt';

function* factsOfSchema(at: string, schema, isRequest: boolean): Iterable<string> {
  if (!schema) return;
  const {
    $ref,
    type,
    properties = {},
    required = [],
    items,
    additionalProperties: values,
    anyOf = [],
    oneOf = [],
    allOf = [],
  } = schema;
  for (const kind of [$ref?.split('/').at(-1) ?? type ?? []].flat()) yield `${at}: ${kind}`;
  for (const value of schema.enum ?? [schema.const ?? []].flat()) yield `${at} = ${value}`;
  if (isRequest && type === 'object') yield `${at} needs only [${required.toSorted().join()}]`;
  for (const [name, field] of Object.entries(properties))
    yield* factsOfSchema(`${at}.${name}${isRequest || required.includes(name) ? '' : '?'}`, field, isRequest);
  yield* factsOfSchema(`${at}[]`, items, isRequest);
  yield* factsOfSchema(`${at}.*`, values, isRequest);
  for (const choice of [...anyOf, ...oneOf, ...allOf]) yield* factsOfSchema(at, choice, isRequest);
}

function* factsOfApi({ paths, components }): Iterable<string> {
  for (const [route, methods] of Object.entries<any>(paths)) {
    for (const [method, { parameters = [], requestBody, responses, ...operation }] of Object.entries<any>(methods)) {
      const at = `${method.toUpperCase()} ${route}`;
      yield `${at} is for ${operation['x-access']}, and needs [${parameters
        .flatMap(({ name, required }) => (required ? name : []))
        .sort()
        .join()}]`;
      for (const { name, schema } of parameters) yield* factsOfSchema(`${at} ?${name}`, schema, true);
      for (const { schema } of Object.values<any>(requestBody?.content ?? {}))
        yield* factsOfSchema(`${at} body`, schema, true);
      for (const [status, { content = {} }] of Object.entries<any>(responses).filter(([key]) => key !== 'default'))
        for (const { schema } of Object.values<any>(content)) yield* factsOfSchema(`${at} ${status}`, schema, false);
    }
  }
  for (const [name, schema] of Object.entries(components.schemas)) yield* factsOfSchema(name, schema, false);
}

function factsOfTypes(text: string): string[] {
  let owner = '';
  return text.split('\n').flatMap((line) => {
    if (line.startsWith('export')) owner = line;
    return line.startsWith('export') ? line : /^ +\w/.test(line) ? `${owner} ${line.trim()}` : [];
  });
}

const readApi = () => JSON.parse(readFileSync('docs/openapi.json', 'utf8'));
const factsOf = (api, types = readFileSync('dist/index.d.ts', 'utf8')) =>
  new Set([...factsOfApi(api), ...factsOfTypes(types)]);
const lostFrom = (facts: Set<string>) =>
  readFileSync(PROMISED, 'utf8')
    .split('\n')
    .filter((fact) => fact && !facts.has(fact));

it("loses nothing from the OpenAPI document or the package's types", async () => {
  const facts = factsOf(readApi());
  expect(lostFrom(facts)).toEqual([]);
  await expect(`${[...facts].sort().join('\n')}\n`).toMatchFileSnapshot(`../${PROMISED}`);
});

it('would notice a lost route, field or export, and a new demand', () => {
  const api = readApi();
  delete api.paths['/healthz'];
  delete api.components.schemas.Worker.properties.pools;
  api.paths['/api/v1/query'].post.requestBody.content['application/json'].schema.required.push('more');
  const lost = lostFrom(
    factsOf(api, readFileSync('dist/index.d.ts', 'utf8').replace('expectOrFail', 'expectOrStop')),
  ).join('\n');
  for (const fact of ['GET /healthz', 'Worker.pools', 'query body needs only [sql]', 'expectOrFail'])
    expect(lost).toContain(fact);
});
