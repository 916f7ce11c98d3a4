import { counted, formatThreshold, shortName } from '@tidegate/core';
import type { BatchInput, RuleResult } from '@tidegate/pipelines';
import type { BatchEvidence, Evidence, PassEvidence, TableEvidence } from './evidence.js';
import { type Content, Html, markup, table } from './html.js';

/** The Content-Security-Policy of the evidence page. It allows nothing but the page's own styles. */
export const EVIDENCE_CONTENT_SECURITY_POLICY = "default-src 'none'; style-src 'unsafe-inline'";

const STYLE = new Html(`
body { font: 15px/1.5 system-ui, sans-serif; color: #1c2530; background: #fff; max-width: 72rem; margin: 2.5rem auto; padding: 0 1.25rem }
h1 { font-size: 1.7rem; margin: 0 } h2 { font-size: 1.25rem; margin: 2.5rem 0 .5rem; padding-bottom: .25rem; border-bottom: 2px solid #1c2530 }
h3 { font-size: 1.05rem; margin: 1.75rem 0 .25rem } h4 { font-size: .9rem; margin: 1rem 0 .25rem; color: #55626f }
.scroll { overflow-x: auto } table { border-collapse: collapse; width: 100%; font-size: .9rem }
th, td { padding: .35rem .9rem .35rem 0; border-bottom: 1px solid #dde3e9; text-align: left; vertical-align: top }
th { color: #55626f; font-weight: 600 } .number { text-align: right; font-variant-numeric: tabular-nums }
code { font: .85rem ui-monospace, monospace; white-space: pre-wrap; overflow-wrap: anywhere }
.quiet { color: #55626f } .good { color: #166534 } .note { color: #92400e; font-weight: 600 }
@media print { body { margin: 0; font-size: 11px } tr { break-inside: avoid } }`);

const NO_ROWS = markup`<p class="quiet">It had no new rows to judge. The counts of its earlier batches are under its table.</p>`;

const code = (text: string) => markup`<code>${text}</code>`;
const time = (iso: string) => `${iso.slice(0, 19).replace('T', ' ')} UTC`;
const versioned = (name: string, version: number | null) =>
  version === null ? name : `${shortName(name)}, version ${version}`;
const describeSource = ({ kind, name }: Pick<BatchInput, 'kind' | 'name'>) =>
  kind === 'files' ? `files in ${name}` : name;
const finding = (isGood: boolean, text: string) => markup`<li class="${isGood ? 'good' : 'note'}">${text}</li>`;

/** The evidence as one HTML page, which loads nothing and runs nothing. */
export function evidencePage(evidence: Evidence): string {
  const { tables, passes } = evidence;
  const title = `Evidence for ${versioned(evidence.table, evidence.version)}`;
  return markup`<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="${EVIDENCE_CONTENT_SECURITY_POLICY}">
<title>${title}</title><style>${STYLE}</style></head><body><main>
<h1>${title}</h1>
<p class="quiet">${evidence.table} was committed at ${time(evidence.committed_at)}. Tidegate made this page at ${time(evidence.generated_at)}.</p>
${summaryList(evidence)}
<h2>Balance of rows</h2>
${tables.map(balanceSection)}
<h2>Waivers</h2>
${waiversTable(evidence.waivers)}
<h2>Unchecked inputs</h2>
${uncheckedInputsTable(evidence.unchecked_inputs)}
<h2>Passes</h2>
${passes.length > 0 ? passes.map(passSection) : markup`<p class="quiet">None.</p>`}
<h2>Tables, back to their source files</h2>
${tables.map(tableSection)}
</main></body></html>
`.markup;
}

/** The findings at the top of the page. */
function summaryList({ tables, passes, waivers, unchecked_inputs: unchecked }: Evidence): Html {
  const loaded = tables.flatMap(({ batches }) => batches).flatMap(({ files }) => files);
  const fileCount = new Set(loaded.map(({ path, sha256 }) => sha256 + path)).size;
  const addsUp = tables.every(({ balance }) => balance.adds_up);
  const gates = [...new Set(passes.map(({ gate }) => gate))];
  return markup`<ul>
<li>It has ${counted(tables[0]?.balance.in_table ?? 0, 'row')}, from ${counted(fileCount, 'source file')}.</li>
${finding(addsUp, addsUp ? 'Every row is accounted for, in each table on the way.' : 'The rows do not add up: see the balance.')}
${finding(gates.length > 0, gates.length > 0 ? `It was built behind: ${gates.join(', ')}.` : 'It was built behind no gate.')}
${finding(waivers.length === 0, waivers.length === 0 ? 'No rule was waived.' : `It rests on ${counted(waivers.length, 'waiver')}.`)}
${unchecked.length > 0 ? finding(false, `${counted(unchecked.length, 'input')} went in unchecked.`) : null}
</ul>`;
}

function waiversTable(waivers: Evidence['waivers']): Html {
  const rows = waivers.map((waiver) => [
    `${shortName(waiver.dataset)}.${waiver.rule}`,
    waiver.rows === 'accept' ? 'accepted' : 'quarantined',
    waiver.by,
    waiver.reason,
  ]);
  return table(['Rule', 'Its rows', 'By', 'Reason'], rows, 'None.');
}

function uncheckedInputsTable(inputs: Evidence['unchecked_inputs']): Html {
  const rows = inputs.map((input) => [
    input.source
      ? `${describeSource(input.source)}, loaded into ${shortName(input.table)}`
      : versioned(input.table, input.version),
    input.read_by,
    input.declared ? 'It is listed under "unchecked".' : 'No gate held it.',
  ]);
  return table(['Input', 'Read by', 'Why'], rows, 'None.');
}

/** A table's counts, as sums that a reader can check. */
function balanceSection({ table: name, version, balance }: TableEvidence): Html {
  const { rows_in, written, dropped, replayed, discarded, open, retracted, in_table, change_events } = balance;
  const kept =
    change_events === null
      ? markup`${in_table} in the table`
      : markup`${counted(change_events, 'change event')}, from which AUTO CDC makes the ${counted(in_table, 'row')} in the table`;
  const notKept = dropped - balance.in_quarantine;
  const term = (sign: string, rows: number, what: string) => (rows > 0 ? markup` ${sign} ${rows} ${what}` : null);
  const leftQuarantine = markup`${term('+', balance.taken_out_of_quarantine, 'taken out')}${term('+', balance.erased_from_quarantine, 'erased')}${term('+', notKept, 'not kept')}`;
  const changes = markup`${term('−', balance.taken_out, 'taken out')}${term('+', balance.corrected, 'corrected')}${term('−', balance.erased, 'erased')}`;
  const ofSnapshots = markup`${term('−', balance.unchanged, 'as in the snapshot before')}${term('+', balance.found_deleted, 'missing from a snapshot')}`;
  const keptOut = markup`<li>${counted(balance.kept_out_as_erased, 'row')} with an erased value came later, and stayed out</li>`;
  const quarantine = markup`<li>${dropped} dropped = ${open} open in quarantine + ${replayed} replayed + ${discarded} discarded + ${balance.retracted_from_quarantine} retracted${leftQuarantine}</li>`;
  return markup`<h3>${versioned(name, version)}</h3><ul>
<li>${rows_in} came in = ${written} written + ${dropped} dropped</li>
<li>${written} written${ofSnapshots} + ${replayed} replayed − ${retracted} retracted${changes} = ${kept}</li>
${dropped > 0 ? quarantine : null}${balance.kept_out_as_erased > 0 ? keptOut : null}
${finding(balance.adds_up, balance.adds_up ? 'It adds up.' : 'It does NOT add up.')}
</ul>`;
}

function enforcement({ action, warn_above, fail_above }: RuleResult): string {
  const parts: string[] = [action];
  if (warn_above) parts.push(`warn above ${formatThreshold(warn_above)}`);
  if (fail_above) parts.push(`fail above ${formatThreshold(fail_above)}`);
  return parts.join(', ');
}

/** Each wording of a rule gets one line, with its counts over all the batches that it judged. */
function rulesTable(results: readonly RuleResult[]): Html {
  const lines = new Map<string, RuleResult>();
  for (const rule of results) {
    const key = JSON.stringify([rule.name, rule.condition, rule.version, enforcement(rule)]);
    const { passed = 0, failed = 0, waived = 0 } = lines.get(key) ?? {};
    lines.set(key, {
      ...rule,
      passed: passed + rule.passed,
      failed: failed + rule.failed,
      waived: waived + rule.waived,
    });
  }
  const rows = [...lines.values()].map((rule) => [
    rule.version === null ? rule.name : `${rule.name} (catalog version ${rule.version})`,
    code(rule.condition),
    enforcement(rule),
    rule.passed,
    rule.failed,
    rule.waived,
  ]);
  return table(['Rule', 'Expects', 'Action', 'Passed', 'Failed', 'Waived'], rows, 'It has no rules.');
}

function passSection({ gate, run_id, passed_at, holds, checks }: PassEvidence): Html {
  const covered = Object.entries(holds).map(([name, version]) => versioned(name, version));
  return markup`<h3>${gate}, at ${time(passed_at)}</h3><p>In the run ${code(run_id)}. It holds: ${covered.join('; ')}.</p>
${checks.map(checkSection)}`;
}

/** The rules of one dataset of a gate, as they were judged in a pass. */
function checkSection({ dataset, rules }: PassEvidence['checks'][number]): Html {
  const hasJudged = rules.some(({ status }) => status !== 'not_evaluated');
  return markup`<h4>${shortName(dataset)}</h4>${hasJudged ? rulesTable(rules) : NO_ROWS}`;
}

function describeInput({ kind, name, version }: BatchInput): string {
  if (version === null) return describeSource({ kind, name });
  return kind === 'quarantine' ? `the quarantine of ${versioned(name, version)}` : versioned(name, version);
}

function inputLine(input: BatchEvidence['inputs'][number]): Html {
  const gate = input.held_by === null ? null : `, held by ${input.held_by}`;
  return markup`<div>${describeInput(input)}${gate}</div>`;
}

function tableSection({ table: name, version, batches, operations, retractions }: TableEvidence): Html {
  return markup`<h3>${versioned(name, version)}</h3>
${rulesTable(batches.flatMap(({ rules }) => rules))}
${batchesTable(batches)}
${operationsTable(operations)}
${retractionsTable(retractions)}
${sourceFilesTable(batches)}`;
}

/** A table under a heading, or nothing if there are no rows. */
function titledTable(title: string, head: string[], rows: Content[][]): Content {
  return rows.length > 0 ? markup`<h4>${title}</h4>${table(head, rows)}` : null;
}

function batchesTable(batches: readonly BatchEvidence[]): Content {
  const rows = batches.map((batch) => [
    batch.version,
    time(batch.committed_at),
    [`${batch.job} `, code(batch.run_id)],
    batch.inputs.map(inputLine),
    batch.rows_in,
    batch.rows_written,
    batch.rows_dropped,
  ]);
  return titledTable('Batches', ['Version', 'Committed', 'Run', 'Read', 'Came in', 'Written', 'Dropped'], rows);
}

function operationsTable(operations: TableEvidence['operations']): Content {
  const lines = operations.map(
    ({ version, at, kind, rows, by, reason, where, set, to_version, erasure, renamed_from }) => {
      const clauses = Object.entries(set ?? {}).map(([column, value]) => `SET ${column} = ${value}`);
      if (where) clauses.unshift(`WHERE ${where}`);
      if (to_version !== undefined) clauses.push(`To version ${to_version}`);
      if (erasure !== undefined) clauses.push(`Erasure ${erasure}`);
      if (renamed_from !== undefined) clauses.push(`From ${shortName(renamed_from)}`);
      return [version, time(at), kind, rows, by, reason, code(clauses.join('\n'))];
    },
  );
  return titledTable('What operators did', ['Version', 'When', 'What', 'Rows', 'By', 'Reason', 'Edit'], lines);
}

function retractionsTable(retractions: TableEvidence['retractions']): Content {
  const lines = retractions.map(({ path, version, rows, quarantined }) => [path, version, rows, quarantined]);
  return titledTable('Rows taken out again', ['File', 'Version', 'Rows', 'Quarantined rows'], lines);
}

function sourceFilesTable(batches: readonly BatchEvidence[]): Content {
  const rows = batches.flatMap(({ version, files }) =>
    files.map(({ path, size, sha256 }) => [path, version, size, code(sha256)]),
  );
  return titledTable('Source files', ['File', 'Version', 'Bytes', 'SHA-256'], rows);
}
