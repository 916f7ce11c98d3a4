import { Injectable } from '@nestjs/common';
import { someNames } from '@tidegate/connectors';
import { shortName, TidegateError } from '@tidegate/core';
import { howToOptOut, readsAround } from '@tidegate/definitions';
import type { Reading } from '@tidegate/gates';
import { asInput, queryOver } from '../reading/data.query.js';
import { withRealPaths } from '../reading/real.paths.js';
import type { FileContent } from '../rejections/rejection.js';
import { waivedDeliveries } from '../rejections/rejection.store.js';
import { INPUT_UNFIT, inputUnfit } from './fitness.advice.js';
import { FitnessTools } from './fitness.tools.js';
import { Lineage, newestAmong } from './lineage.js';
import { isWithin, spansOfLoads } from './rejected.store.js';
import { SuspectFinder } from './suspect.finder.js';
import { TaintFinder } from './taint.finder.js';

/** Rows that a waiver sent to a dataset's quarantine. `files` are those of their delivery, where that is known. */
interface Waived {
  dataset: string;
  rule: string;
  files?: readonly FileContent[];
}

/**
 * A pass vouches only for what agrees with what it judged. This stops a reader behind a gate from getting a table that
 * still has rows of a retracted or rejected file, rows made from a rejected version, or rows that a waiver quarantined.
 */
@Injectable()
export class FitnessChecker {
  constructor(private readonly tools: FitnessTools) {}

  /** Throws where an input of the planned read is unfit. A reader that is behind no gate is not checked. */
  async requireFit(reading: Reading): Promise<void> {
    if (reading.plan.passes.length === 0) return;
    const { database } = this.tools;
    const lineage = new Lineage(database);
    const [suspects, deliveries] = await Promise.all([
      new SuspectFinder(this.tools, lineage, reading).list(),
      waivedDeliveries(database),
    ]);
    // A view's waiver is in each pass that it has a part in. A stream's is only in the pass of its batch, so for streams
    // the waived deliveries are checked too.
    const notes = reading.plan.passes.flatMap(({ outcome }) => outcome.waivers);
    for (const { dataset, rule, rows } of notes) {
      if (rows === 'quarantine') await this.refuseQuarantinedRows(reading, { dataset, rule });
    }
    for (const { dataset, rules, files } of deliveries) {
      for (const { name: rule } of rules) {
        await this.refuseQuarantinedRows(reading, { dataset, rule, files: files ?? [] });
      }
    }
    if (suspects.length === 0) return;

    const finder = new TaintFinder(database, lineage, suspects, reading.reader.unchecked);
    for (const [table, { version }] of reading.plan.reads) {
      const taint = await finder.find(table, version);
      if (taint) throw inputUnfit(reading, table, taint);
    }
  }

  /**
   * Throws where the reader would get quarantined rows through an input that bypasses their dataset. Such a waiver is
   * refused while a reader of that kind exists, so this check is for readers that were deployed later.
   */
  private async refuseQuarantinedRows(reading: Reading, { dataset, rule, files }: Waived): Promise<void> {
    const { revision, reader, plan } = reading;
    const { database, sources } = this.tools;
    const [covered] = plan.passes.flatMap(({ outcome }) => outcome.pass?.holds[dataset] ?? []);
    if (!covered) return;
    const input = await withRealPaths(sources, (mayShare) => readsAround(revision, reader, dataset, mayShare));
    if (input === undefined) return;

    const passed = newestAmong(await new Lineage(database).followedBy({ [dataset]: covered.version }));
    const loads = await spansOfLoads(database, files ?? []);
    const stillLoaded = loads.filter((load) => isWithin(load, passed.get(load.table) ?? -1));
    if (files && stillLoaded.length === 0) return;
    if (await this.hasLeftQuarantine(reading, { dataset, rule }, covered.version)) return;

    const name = shortName(dataset);
    const named = files ? ` (${someNames(stillLoaded)})` : '';
    const optOut = reading.hasNoOptOut ? '' : ` If they are fine, ${howToOptOut(reader, input)}.`;
    const message =
      `${reader.name} can't read ${shortName(input)}: a waiver of ${name}.${rule} kept rows out of ${name}, ` +
      `and ${shortName(input)} has the same source. Read ${name} instead, or retract the files of those rows${named}.${optOut}`;
    throw new TidegateError(INPUT_UNFIT, message);
  }

  /**
   * Whether this version's quarantine has no row left that broke the rule. A table that keeps no rejected rows can't
   * show that.
   */
  private async hasLeftQuarantine(reading: Reading, { dataset, rule }: Waived, number: number): Promise<boolean> {
    if (!reading.revision.datasets.get(dataset)?.keepsRejected) return false;
    const { database, tables, engine } = this.tools;
    const version = await tables.version(database, dataset, number);
    const quarantine = asInput(await tables.data(database, version, 'quarantine'), true);
    const sql = 'SELECT 1 FROM q WHERE array_contains(_failed_rules, :rule) LIMIT 1';
    const { rows } = await engine.query(queryOver(sql, { q: quarantine }, { parameters: { rule } }), 1, reading);
    return rows.length === 0;
  }
}
