import { type Column, ntzAsStored, wideningsBetween } from '@tidegate/sql';
import type { SourceRuntime } from '../connector.js';
import type { BatchFacts, PlannedRead, ReadRequest, SourcePlanner } from '../source.planner.js';
import { chooseFiles, type FileChoice } from './file.chooser.js';
import { originOf } from './file.ledger.js';
import type { ListedFile } from './file.lister.js';
import { openFiles } from './file.opener.js';
import type { FileSource } from './file.options.js';
import { formatOf } from './formats/format.registry.js';
import type { TableCursor } from './formats/table.format.js';

/** Plans one batch's reads of files. */
export class FilePlanner implements SourcePlanner<FileSource, TableCursor> {
  /** The files that were chosen under each key, so that two reads of one source get the same ones. */
  private readonly choices = new Map<string, FileChoice>();

  constructor(
    private readonly batch: BatchFacts,
    private readonly runtime: SourceRuntime,
  ) {}

  async plan(request: ReadRequest<FileSource, TableCursor>): Promise<PlannedRead<TableCursor>> {
    const { batch, runtime } = this;
    const { stream, storedColumns, keepsColumns } = request;
    const choice = await this.choose(request);
    const { notes, files, cursor, mustStoreCursor = false } = choice;
    // Two reads of one folder share its choice of files, and each has its own options.
    const chosen = formatOf(request.source).isTable ? choice.source : request.source;
    const { schema, schemaHints } = chosen;
    const source = {
      ...chosen,
      schema: schema && ntzAsStored(schema, storedColumns),
      schemaHints: ntzAsStored(schemaHints, storedColumns),
      // A snapshot keeps the types of earlier ones. They must widen, or 2.5 would be rescued from a column of whole numbers.
      widensText: chosen.widensText || (keepsColumns && !stream),
    };

    const hasFiles = files.toLoad.length > 0;

    const knownColumns = keepsColumns || !hasFiles ? storedColumns : [];
    const originOfFile = ({ path }: ListedFile) => originOf(batch.table, batch.version, path);
    const { data, changes } = await openFiles(
      { source, listed: files.toLoad, knownColumns, originOf: originOfFile },
      runtime,
    );
    if (data.columns.length === 0) {
      const note = `The columns of ${source.path} are unknown until it has rows, or read_files has a schema.`;
      return { data: undefined, hasNewInput: false, notes: [...notes, note], files };
    }

    this.refuseShiftedDates(source, knownColumns, data.columns);

    // Columns that only stood in for missing files must not bind the first real ones.
    const areStandIns = stream && !hasFiles && !batch.isResumed;
    const columns = areStandIns ? undefined : data.columns;
    return {
      data,
      hasNewInput: stream && (hasFiles || mustStoreCursor),
      notes,
      cursor,
      columns,
      schemaChanges: changes,
      files,
    };
  }

  /** A table's dates widen to midnight in UTC, while the same date in a new file would be midnight in `timeZone`. */
  private refuseShiftedDates({ timeZone = 'UTC' }: FileSource, known: Column[], now: Column[]): void {
    const shifted = wideningsBetween(known, now).find(
      ({ from, to }) => from.kind === 'date' && to.kind === 'timestamp',
    );
    if (!shifted || timeZone === 'UTC') return;
    const reason = `The column "${shifted.name}" is date, and now needs timestamp. Its earlier rows would get midnight in UTC, and not in ${timeZone}.`;
    throw this.batch.needsFullRefresh(reason, 'needs_full_refresh');
  }

  private async choose(request: ReadRequest<FileSource, TableCursor>): Promise<FileChoice> {
    const choice = this.choices.get(request.key) ?? (await chooseFiles(request, this.batch, this.runtime));
    this.choices.set(request.key, choice);
    return choice;
  }
}
