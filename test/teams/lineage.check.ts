import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { LineageCourier } from '@tidegate/lineage';
import { Ajv2020 } from 'ajv/dist/2020.js';
import addFormats from 'ajv-formats';
import { describe, expect, it } from 'vitest';
import { eventually } from '../support/api.js';
import { command } from '../support/command.js';
import { example, goodNight, loader, retract, withSilver } from '../support/gate.example.js';
import { hasServers, ProjectFolder } from '../support/project.folder.js';
import { tasksOf } from '../support/projects.js';
import { startReceiver } from '../support/receivers.js';
import { startWorld, useWorld, type World } from '../support/world.js';

const MODE = hasServers ? 'servers' : 'embedded';
const SCHEMAS = '../shared/openlineage';

/** Checks an event, and each facet in it, against the published schema that it names. */
function problemsOf(events: readonly object[]): string[] {
  const files = ['OpenLineage.json', ...readdirSync(`${SCHEMAS}/facets`).map((name) => `facets/${name}`)];
  const ajv = new Ajv2020({
    strict: false,
    schemas: files.map((file) => JSON.parse(readFileSync(`${SCHEMAS}/${file}`, 'utf8'))),
  });
  addFormats.default(ajv);
  const problems: string[] = [];
  const visit = (key: string, value: any) => {
    if (typeof value !== 'object' || value === null) return;
    const url = value.schemaURL ?? value._schemaURL;
    const whole: any = url && ajv.getSchema(url.split('#')[0])!;
    if (url && !ajv.validate(url, value)) problems.push(`${url}: ${ajv.errorsText()}`);
    if (value.schemaURL && !whole(value)) problems.push(`${url} is not one kind of event`);
    if (value._schemaURL && !(key in whole.schema.properties)) problems.push(`${url} does not belong under ${key}`);
    for (const entry of Object.entries(value)) visit(...entry);
  };
  visit('', events);
  return problems;
}

const sent = (world: World) =>
  eventually(async () => expect(await world.database.rows('SELECT FROM lineage_outbox')).toEqual([]));

async function startWithServer(answer?: Parameters<typeof startReceiver>[0]) {
  const { url, requests } = await startReceiver(answer);
  const world = await startWorld(
    await ProjectFolder.create(MODE, {
      OPENLINEAGE_URL: url,
      OPENLINEAGE_API_KEY: 'key',
      OPENLINEAGE_NAMESPACE: 'acme',
    }),
  );
  return { world, requests, events: () => requests.map(({ json }) => json) };
}

describe('OpenLineage events', () => {
  it.skipIf(!existsSync(SCHEMAS))(
    'are valid, and tell of runs, tables, columns and rules, with no value of a row',
    async () => {
      const { world, requests, events } = await startWithServer();
      const publish = 'CREATE MATERIALIZED VIEW gold AS SELECT id, amount * 2 AS twice FROM silver;';
      const jobs = {
        nightly: { description: 'The night', tags: ['finance'], tasks: tasksOf('ingest > validate > publish') },
        outer: { tasks: { inner: { job: 'nightly' } } },
      };
      const project = { ...withSilver('(amount > 0) ON VIOLATION FAIL UPDATE', { publish }), jobs };
      await world.deploy(project);
      world.deliver('1', [[1, 10]]);
      await world.api.runGreen('outer');
      world.deliver('2', [[2, -987_654]]);
      const bad = await world.api.run('nightly');
      await retract(world, 'bronze', '2.csv');
      await world.api.repair(bad);
      await sent(world);
      await world.deploy({
        ...project,
        pipelines: {
          ...project.pipelines,
          publish: publish.replace('gold', "sales TBLPROPERTIES ('renamed_from' = 'gold')"),
        },
      });
      await world.api.ok('PUT', '/projects/test?force=true', { files: { 'tidegate.yml': 'name: test' } });
      await world.api.ok('DELETE', '/tables/sales?reason=Old');
      await sent(world);

      expect(problemsOf(events())).toEqual([]);
      expect(problemsOf([{ ...events()[0], run: { runId: 'no uuid' } }])).not.toEqual([]);
      expect(requests[0]).toMatchObject({ path: '/api/v1/lineage', headers: { authorization: 'Bearer key' } });
      expect(JSON.stringify(events())).not.toContain('-987654');

      const of = (name: string) => events().filter(({ job }) => job?.name === name);
      expect(of('nightly').map(({ eventType }) => eventType)).toEqual([
        'START',
        'COMPLETE',
        'START',
        'FAIL',
        'START',
        'COMPLETE',
      ]);
      const typesByRun = new Map<string, string[]>();
      for (const { run, eventType } of events().filter((event) => event.run))
        typesByRun.set(run.runId, [...(typesByRun.get(run.runId) ?? []), eventType]);
      expect(new Set([...typesByRun.values()].map(String))).toEqual(new Set(['START,COMPLETE', 'START,FAIL']));
      const parents = events().flatMap(({ run }) => run?.facets.parent?.run.runId ?? []);
      expect(parents.filter((id) => !typesByRun.has(id))).toEqual([]);
      expect(of('nightly')[0]).toMatchObject({
        job: { namespace: 'acme', facets: { documentation: { description: 'The night' } } },
        run: { facets: { parent: { job: { name: 'outer.inner' } } } },
      });

      const table = (name: string) => ({
        namespace: 'file',
        name: world.folder.file('.tidegate/lake/main/default', name),
      });
      expect(of('nightly.ingest.bronze')[1].inputs).toEqual([{ namespace: 'file', name: world.folder.file('in') }]);
      expect(of('nightly.publish.gold')[1]).toMatchObject({
        inputs: [{ ...table('silver'), facets: { version: { datasetVersion: '0' } } }],
        outputs: [
          {
            ...table('gold'),
            facets: {
              schema: {
                fields: [
                  { name: 'id', type: 'int' },
                  { name: 'twice', type: 'int' },
                ],
              },
              columnLineage: {
                fields: {
                  twice: {
                    inputFields: [
                      { ...table('silver'), field: 'amount', transformations: [{ subtype: 'TRANSFORMATION' }] },
                    ],
                  },
                },
              },
              dataQualityMetrics: { rowCount: 1, columnMetrics: { id: { nullCount: 0 } } },
            },
            outputFacets: { outputStatistics: { rowCount: 1 } },
          },
        ],
      });
      expect(of('nightly.validate.silver.rules').find(({ eventType }) => eventType === 'FAIL').inputs).toMatchObject([
        {
          ...table('silver'),
          inputFacets: {
            dataQualityAssertions: { assertions: [{ assertion: 'ok', success: false, severity: 'error' }] },
          },
        },
      ]);
      expect(events().flatMap(({ dataset }) => dataset?.facets.lifecycleStateChange ?? [])).toMatchObject([
        { lifecycleStateChange: 'RENAME', previousIdentifier: table('gold') },
        { lifecycleStateChange: 'DROP' },
      ]);
    },
  );

  it('wait in the outbox while the server is down, and then come in order, past one that it refuses', async () => {
    let isDown = true;
    const taken: string[] = [];
    const { world, events } = await startWithServer((response, number) => {
      const { job, eventType } = events()[number - 1];
      const status = isDown ? 503 : job.name === 'nightly.ingest' ? 422 : 200;
      if (status === 200) taken.push(`${job.name} ${eventType}`);
      response.writeHead(status).end();
    });
    await goodNight(world, example());
    await eventually(() => expect(world.reported.join()).toContain('will be tried again: It answered 503.'));
    expect(
      await (
        await fetch(`${world.api.url}/metrics`, { headers: { authorization: `Bearer ${world.api.token}` } })
      ).text(),
    ).toContain('tidegate_lineage_pending 8');

    isDown = false;
    await world.database.rows('UPDATE lineage_outbox SET next_try_at = now()');
    await Promise.all([1, 2, 3].map(() => world.server.get(LineageCourier).pass(new AbortController().signal)));
    await sent(world);
    expect([taken[0], taken.at(-1), new Set(taken).size]).toEqual(['nightly START', 'nightly COMPLETE', taken.length]);
    expect(world.reported.join()).toContain('refused an event, which is not sent again');
  });

  it('go on past a change whose events cannot be made', async () => {
    const { world, events } = await startWithServer();
    await world.database.rows(
      `INSERT INTO lineage_outbox (fact, tries) VALUES ('{"kind": "attempt", "attempt_id": "no id"}', 4)`,
    );
    await goodNight(world, example());
    await sent(world);
    expect(world.reported.join()).toContain("The events of one attempt can't be made, and are given up");
    expect(events().at(-1)).toMatchObject({ job: { name: 'nightly' }, eventType: 'COMPLETE' });
  });
});

describe('column lineage', () => {
  const world = useWorld(MODE);
  const lineageOf = async (table: string) => {
    const { items } = await world.api.ok('GET', `/tables/${table}/columns`);
    const describeSource = ({ source, column, is_copy }) =>
      `${is_copy ? '' : '~'}${source.replace('main.default.', '')}.${column}`;
    return Object.fromEntries(items.map(({ column, from }) => [column, from.map(describeSource).sort().join(' ')]));
  };

  it('follows values through stars, views, joins, unions, subqueries and generators, and queues nothing with lineage off', async () => {
    const views = {
      star: ['SELECT * FROM a', { id: 'a.id', amount: 'a.amount' }],
      viewed: ['SELECT * FROM plain', { key: 'a.id', more: '~a.amount ~a.id' }],
      joined: [
        "SELECT id, a.amount + b.amount AS total, 'r0.c1' AS text FROM a JOIN b USING (id) WHERE a.amount > 0",
        { id: 'a.id', total: '~a.amount ~b.amount', text: '' },
      ],
      grouped: [
        'WITH w AS (SELECT id, amount FROM b) SELECT id, sum(amount) AS total, count(*) AS n FROM w GROUP BY id',
        { id: 'b.id', total: '~b.amount', n: '' },
      ],
      united: ['SELECT id FROM a UNION SELECT amount FROM b EXCEPT SELECT id FROM b', { id: 'a.id b.amount' }],
      nested: [
        'SELECT (SELECT max(amount) FROM b) AS top, e FROM a LATERAL VIEW explode(array(id)) x AS e',
        { top: '~b.amount', e: '~a.id' },
      ],
      lateral: [
        'SELECT amount * 2 AS twice, twice + id AS more FROM a',
        { twice: '~a.amount', more: '~a.amount ~a.id' },
      ],
      inferred: ["SELECT amount AS renamed FROM read_files('in', format => 'csv')", { renamed: 'in.amount' }],
    } as const;
    const sql = [
      loader('a'),
      loader('b'),
      'CREATE VIEW plain AS SELECT id AS key, id + amount AS more FROM a;',
      'CREATE MATERIALIZED VIEW listed (x, y) AS SELECT id, amount FROM a;',
      'CREATE STREAMING TABLE flows (id INT, next INT GENERATED ALWAYS AS (id + 1));',
      'CREATE FLOW f AS INSERT INTO flows BY NAME SELECT id FROM STREAM(a);',
      'CREATE FLOW g AS INSERT INTO flows BY NAME SELECT amount AS id FROM STREAM(b);',
      ...Object.entries(views).map(([name, [query]]) => `CREATE MATERIALIZED VIEW ${name} AS ${query};`),
    ];
    await goodNight(world, { pipelines: { all: sql.join('\n') }, jobs: { nightly: 'all' } });
    for (const [name, [, expected]] of Object.entries(views)) expect(await lineageOf(name), name).toEqual(expected);
    expect([await lineageOf('a'), await lineageOf('listed'), await lineageOf('flows')]).toEqual([
      { id: 'in.id', amount: 'in.amount' },
      { x: 'a.id', y: 'a.amount' },
      { id: 'a.id b.amount', next: '~a.id ~b.amount' },
    ]);
    expect((await command(world, 'tables', 'viewed', '--lineage')).stdout).toMatch(
      /key +copied +a.id\nmore +computed +a.id, a.amount/,
    );
    expect(await world.database.rows('SELECT FROM lineage_outbox')).toEqual([]);
  });
});
