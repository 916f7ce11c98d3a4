import { paymentsCsv } from './people.example.js';
import { useWorld } from './world.js';

/** A server for the tests of changes to the past, with what they all do. */
export function usePastWorld() {
  const world = useWorld('servers');
  const request = (table: string, kind: string, body: object) =>
    world.api.request('POST', `/tables/${table}/${kind}`, { reason: 'Asked for', ...body });
  return {
    world,
    /** Each row is `id,email,amount,day`. */
    deliver: (name: string, ...rows: string[]) => world.folder.write({ [`in/${name}.csv`]: paymentsCsv(...rows) }),
    night: (run_date = '2026-01-01', more = {}) => world.api.runGreen('nightly', { run_date, ...more }),
    amounts: (table: string) => world.api.values(table, 'amount'),
    versionOf: async (table: string) => (await world.api.ok('GET', `/tables/${table}`)).version,
    change: (table: string, kind: string, body: object) =>
      world.api.ok('POST', `/tables/${table}/${kind}`, { reason: 'Asked for', ...body }),
    /** The problem with which a change is refused. */
    refusal: async (table: string, kind: string, body: object) => (await request(table, kind, body)).body,
  };
}
