import { shortName, TidegateError } from '@tidegate/core';
import type { TableSource } from '@tidegate/sql';
import type { Dataset } from '../definitions.js';
import type { Findings } from '../findings.js';

/** Checks the options with which a query reads a view that isn't stored. */
export function checkViewRead(
  { quarantine, skipsChanges, givenTo, at }: TableSource,
  view: string,
  findings: Findings,
): void {
  const name = shortName(view);
  if (givenTo) {
    const message = `The program ${givenTo.program} can be given only stored tables, and ${name} is a view. Make it a MATERIALIZED VIEW.`;
    throw new TidegateError('unknown_table', message, { at });
  }
  if (quarantine)
    throw new TidegateError('invalid_sql', `The view ${name} has no rules, and so no quarantine.`, { at });
  if (skipsChanges) {
    const message = `skipChangeCommits has no effect on the view ${name}. Put it on the view's own STREAM.`;
    findings.warn('no_effect', message, at);
  }
}

/** Checks that a stream can follow the table that it reads. `dataset` is undefined if the table failed to link. */
export function checkTableRead(
  { stream, skipsChanges, at }: TableSource,
  dataset: Dataset | undefined,
  findings: Findings,
): void {
  if (!dataset || !stream || skipsChanges) return;
  const name = shortName(dataset.table);
  if (dataset.cdc) {
    const message =
      `AUTO CDC updates and deletes rows of ${name}, which a stream can't follow. Read it in a materialized view, ` +
      `or write STREAM(${name}) WITH (skipChangeCommits) to take only the batches that change no row.`;
    throw new TidegateError('stream_of_changing', message, { at });
  }
  if (dataset.kind === 'materialized_view') {
    const message = `Each refresh rewrites ${name}, and this stream then needs a full refresh. Read it without STREAM.`;
    findings.warn('stream_of_rewritten', message, at);
  }
}
