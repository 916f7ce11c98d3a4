import { counted, shortName, TidegateError } from '@tidegate/core';
import { howToOptOut, readsAround } from '@tidegate/definitions';
import { asInput, readOver } from '../data.query.js';
import type { Reading, WaiverNote } from '../gates/update.record.js';
import { Lineage } from '../lineage.js';
import { withRealPaths } from '../real.paths.js';
import { quarantineWaivers } from '../waiver.store.js';
import { INPUT_UNFIT, inputUnfit } from './fitness.advice.js';
import { SuspectFinder, type FitnessTools } from './suspect.finder.js';
import { TaintFinder } from './taint.finder.js';

/**
 * A pass vouches only for what agrees with what it judged. This stops a reader behind a gate from getting a table that
 * still has rows of a retracted or rejected file, rows made from a rejected version, or rows that a waiver quarantined.
 */
export class FitnessChecker {
  constructor(private readonly tools: FitnessTools) {}

  async requireFit(reading: Reading): Promise<void> {
    if (reading.plan.passes.length === 0) return;
    const { database } = this.tools;
    const lineage = new Lineage(database);
    const [suspects, waivers] = await Promise.all([
      new SuspectFinder(this.tools, lineage, reading).list(),
      quarantineWaivers(database),
    ]);
    for (const waiver of waivers) await this.refuseQuarantinedRows(reading, waiver);
    if (suspects.length === 0) return;

    const finder = new TaintFinder(database, lineage, suspects, reading.reader.unchecked);
    for (const [table, { version }] of reading.plan.reads) {
      const taint = await finder.find(table, version);
      if (taint) throw inputUnfit(reading, table, taint);
    }
  }

  /** Such a waiver is refused while a reader goes round its dataset, so this is for readers that came later. */
  private async refuseQuarantinedRows(reading: Reading, { dataset, rule }: WaiverNote): Promise<void> {
    const { revision, reader, plan } = reading;
    const { database, tables, sources, engine } = this.tools;
    const held = plan.passes.map(({ outcome }) => outcome.pass?.holds[dataset]).find(Boolean);
    const input = held && (await withRealPaths(sources, (isSame) => readsAround(revision, reader, dataset, isSame)));
    if (!held || input === undefined) return;

    const version = await tables.version(database, dataset, held.version);
    const quarantine = asInput(await tables.data(database, version, 'quarantine'), true);
    const sql = "SELECT count(*) FROM q WHERE array_contains(_failed_rules, :rule) AND _status <> 'replayed'";
    const { rows } = await engine.query(readOver(sql, { q: quarantine }, { parameters: { rule } }), 1, reading);
    const count = Number(rows[0]?.[0]);
    // A table that keeps no rejected rows can't show that they are gone.
    if (count === 0 && revision.flows.get(dataset)?.keepsRejected) return;

    const name = shortName(dataset);
    const message =
      `${reader.name} can't read ${shortName(input)}: a waiver of ${rule} kept ${count > 0 ? counted(count, 'row') : 'rows'} out of ${name}, ` +
      `and ${shortName(input)} has the same source. Read ${name} instead, or retract the files of those rows. ` +
      `If they are fine, ${howToOptOut(reader, input)}.`;
    throw new TidegateError(INPUT_UNFIT, message);
  }
}
