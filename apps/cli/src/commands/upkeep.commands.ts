import { createReadStream } from 'node:fs';
import path from 'node:path';
import { text } from 'node:stream/consumers';
import { counted, listed, localUser, shortName, TidegateError, unlessMissing } from '@tidegate/core';
import type { Page } from '@tidegate/database';
import type { DoctorFinding } from '@tidegate/health';
import type { WorkerView } from '@tidegate/runs';
import type { UpkeepReport, Verification } from '@tidegate/upkeep';
import type { Served } from '../../../api/src/http/common.schemas.js';
import type { Context } from '../context.js';
import { formatTable } from '../output/table.formatter.js';
import { formatTime, printable, styled } from '../output/text.js';

/** By the code of an error that keeps the server from starting or answering, the doctor's check that it fails. */
const CHECK_OF_ERROR: Readonly<Record<string, string>> = {
  database_unreachable: 'database',
  database_lost: 'database',
  schema_too_new: 'database',
  queue_unreachable: 'queue',
  lake_ahead: 'lake',
  lake_mismatch: 'lake',
  storage_failed: 'lake',
  server_unreachable: 'server',
};

export async function doctor(context: Context): Promise<void> {
  const answer = await context
    .connect()
    .call<Page<DoctorFinding>>('GET', ['doctor'])
    .catch((error: unknown): Page<DoctorFinding> => {
      if (!(error instanceof TidegateError)) throw error;
      const check = CHECK_OF_ERROR[error.code];
      if (!check) throw error;
      return {
        items: [{ check, state: 'failed', message: `${error.message} Nothing else could be checked.` }],
        next_cursor: null,
      };
    });
  const colours = { ok: 'green', warning: 'yellow', failed: 'red' } as const;
  context.print(answer, ({ items }) => {
    const rows = items.map(({ check, state, message }) => [check, styled(colours[state], state), printable(message)]);
    return formatTable(undefined, rows).join('\n');
  });
  if (answer.items.some(({ state }) => state === 'failed')) context.exitStatus = 1;
}

export async function workers(context: Context): Promise<void> {
  const answer = await context.connect().call<Page<Served<WorkerView>>>('GET', ['workers']);
  context.print(answer, ({ items }) => {
    const rows = items.map((each) => [
      printable(each.name),
      each.pools.join(', '),
      `${each.running} of ${each.concurrency}`,
      each.allows_commands ? 'yes' : 'no',
      formatTime(each.started_at),
    ]);
    return rows.length > 0
      ? formatTable(['worker', 'pools', 'tasks', 'commands', 'since (UTC)'], rows).join('\n')
      : 'No worker is running.';
  });
}

export async function upkeep(context: Context, { dryRun }: { dryRun?: boolean }): Promise<void> {
  const report = await context
    .connect()
    .call<UpkeepReport>('POST', ['upkeep'], { body: { dry_run: dryRun, ...context.why } });
  context.print(report, formatUpkeep);
  if (report.damage) context.warn(report.damage);
  if (report.failures.length > 0) context.exitStatus = 1;
}

function formatUpkeep(report: UpkeepReport): string {
  const lines: string[] = [];
  if (!report.dry_run) {
    const merged = counted(report.files_compacted, 'small file');
    lines.push(`Merged ${merged}, and wrote ${counted(report.checkpoints_written, 'Delta checkpoint')}.`);
  }
  const removed = report.dry_run ? 'It would remove' : 'Removed';
  const files = `${counted(report.files_removed, 'file')} (${(report.bytes_removed / 2 ** 20).toFixed(1)} MB)`;
  const history = `${counted(report.runs_removed, 'old run')} and ${counted(report.events_removed, 'event')}`;
  lines.push(`${removed} ${files}, with the rows of ${counted(report.versions_expired, 'old version')}.`);
  lines.push(`${removed} ${history}. Quarantines and evidence stay.`);
  if (report.erasures_done) lines.push(`Finished ${counted(report.erasures_done, 'erasure')}.`);
  if (report.files_checked) lines.push(`Checked ${counted(report.files_checked, 'file')} for damage.`);
  if (report.log_entries_restored > 0)
    lines.push(`Wrote ${counted(report.log_entries_restored, 'lost file')} of Delta logs again.`);
  for (const { table, message } of report.failures)
    lines.push(`It failed at ${shortName(table)}: ${printable(message)}`);
  return lines.join('\n');
}

export async function verify(context: Context, tables: string[]): Promise<void> {
  const verification = await context
    .connect()
    .call<Verification>('POST', ['verify'], { body: { tables, ...context.why } });
  context.print(verification, ({ problems, ...counts }) => {
    const lines = problems.map(({ table, message }) => `${shortName(table)}: ${printable(message)}`);
    for (const { table, reason } of counts.not_compared)
      lines.push(`${shortName(table)} was not compared with its query. ${printable(reason)}`);
    const amounts = [counted(counts.files, 'file'), counted(counts.tables, 'Delta log')];
    if (counts.views > 0) amounts.push(counted(counts.views, 'view'));
    const checked = `Checked ${listed(amounts)}`;
    const outcome = counts.ok ? styled('green', 'no problems') : styled('red', counted(problems.length, 'problem'));
    lines.push(`${checked}: ${outcome}.`);
    return lines.join('\n');
  });
  if (!verification.ok) context.exitStatus = 1;
}

/** Writes a backup to a file or, for `-`, to standard output. */
export async function backup(context: Context, file: string | undefined): Promise<void> {
  const name = file ?? `tidegate-${new Date().toISOString().slice(0, 19).replaceAll(':', '')}.tar`;
  const outputFile = name === '-' ? undefined : name;
  if (outputFile !== undefined) await requireReplaceable(outputFile);
  const content = await context.connect().download(['backup'], context.why);
  await context.save(content, outputFile, 0o600);
  if (context.options.json && outputFile !== undefined) context.printJson({ file: path.resolve(outputFile) });
}

/** Throws unless the file is missing, empty or an earlier backup. */
async function requireReplaceable(file: string): Promise<void> {
  // A tar file starts with the name of its first entry.
  const firstEntry = 'tidegate-backup.json';
  const start = await unlessMissing(text(createReadStream(file, { end: firstEntry.length - 1 })));
  if (start && start !== firstEntry)
    throw new TidegateError('invalid_request', `${file} exists, and is no backup. Choose another name.`);
}

export async function restore(context: Context, file: string): Promise<void> {
  const { settings } = context;
  if (settings.url) {
    const message = `A restore fills a database directly, and not through ${settings.url}. Unset TIDEGATE_URL or the target, and set TIDEGATE_DATABASE_URL and TIDEGATE_LAKE, or neither for embedded state.`;
    throw new TidegateError('invalid_setting', message);
  }
  const { restoreBackup } = await import('../server/restore.js');
  const restored = await restoreBackup(settings, file, { name: localUser(), ...context.why });
  if (restored.warning) context.warn(restored.warning);
  const database = settings.databaseUrl ? 'PostgreSQL' : settings.stateFolder;
  context.print(
    restored,
    ({ made_at, tables, runs, lake }) =>
      `Restored ${counted(tables, 'table')} and ${counted(runs, 'run')}, as of ${formatTime(made_at)} UTC, into ${database} and ${lake}.\n` +
      'A server on it fires the same schedules and alerts as the original, so stop that one first.\n' +
      'Erasures that were made after the backup are not in it. Make them again.',
  );
}
