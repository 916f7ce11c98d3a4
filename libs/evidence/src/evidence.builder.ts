import { Inject, Injectable } from '@nestjs/common';
import type { RowAccess } from '@tidegate/access';
import type { Clock } from '@tidegate/core';
import { Database } from '@tidegate/database';
import { TableStore } from '@tidegate/lake';
import { TableFinder } from '@tidegate/queries';
import { CLOCK } from '@tidegate/runtime';
import type { Evidence } from './evidence.js';
import { VersionTracer } from './version.tracer.js';

/** The items without repeats. Two items are the same if their JSON is. */
function distinct<Item>(items: readonly Item[]): Item[] {
  const byJson = new Map(items.map((item) => [JSON.stringify(item), item]));
  return [...byJson.values()];
}

/** Collects the evidence of how one version of a table came about. */
@Injectable()
export class EvidenceBuilder {
  constructor(
    private readonly database: Database,
    private readonly tables: TableStore,
    private readonly finder: TableFinder,
    @Inject(CLOCK) private readonly clock: Clock,
  ) {}

  /**
   * Builds the evidence from stored history, which never changes. `asOf` is a version's number or a moment, and by
   * default the newest version. Without `rows`, it has the values of no row.
   */
  async build(table: string, asOf: number | Date | undefined, rows?: RowAccess): Promise<Evidence> {
    const newest = await this.finder.newest(table);
    const version = asOf === undefined ? newest : await this.tables.asOf(this.database, newest, asOf);
    const tracer = new VersionTracer(this.database, this.tables, rows);
    await tracer.trace(version, 'none');
    const passes = await tracer.passes();
    return {
      table: version.table_name,
      version: version.version,
      committed_at: version.committed_at.toISOString(),
      generated_at: this.clock.now().toISOString(),
      tables: [...tracer.tableEvidence.values()],
      passes,
      waivers: distinct(tracer.waivers),
      unchecked_inputs: distinct(tracer.uncheckedInputs),
    };
  }
}
