import { type Clock, findTable, required, shortName, suggest, TidegateError } from '@tidegate/core';
import type { Database } from '@tidegate/database';
import { bindQuery, type Input } from '@tidegate/definitions';
import type { InputData, Read } from '@tidegate/engine';
import type { TableStore, TableVersion } from '@tidegate/lake';
import { readCheckpoints } from '@tidegate/pipelines';
import { type ParsedQuery, RUN_DATE } from '@tidegate/sql';

/** Finds the tables that operators name, and sets up queries over one version of them. */
export class TableFinder {
  constructor(
    private readonly database: Database,
    private readonly tables: TableStore,
    private readonly clock: Clock,
  ) {}

  async newest(written: string): Promise<TableVersion> {
    const names = [...(await this.tables.newestNumbers(this.database)).keys()];
    const table = findTable(written, names);
    if (table) return required(await this.tables.newest(this.database, table), `a version of ${table}`);
    const hint = suggest(written, names.map(shortName));
    throw new TidegateError('table_not_found', `No run has written a table "${written}". ${hint}`);
  }

  /** Every table in the query stands for this version. Rules get the parameters that the table was built with. */
  async read(parsed: ParsedQuery, version: TableVersion, values: Read['parameters'] = {}): Promise<Read> {
    const { database, tables } = this;
    const query = bindQuery(parsed, () => version.table_name);
    const inputs = new Map<Input, InputData>();
    for (const input of query.inputs.filter((each) => each.kind === 'table')) {
      inputs.set(input, {
        kind: 'table',
        quarantine: input.quarantine,
        ...(await tables.data(database, version, input)),
      });
    }
    const checkpoint = (await readCheckpoints(database, [version.table_name])).get(version.table_name);
    const today = this.clock.now().toISOString().slice(0, 10);
    return { query, inputs, parameters: { ...checkpoint?.parameters, [RUN_DATE]: today, ...values } };
  }
}
