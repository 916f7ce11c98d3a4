import type { FileGroup } from '@tidegate/lake';
import { type Column, TRACE_FIELDS } from '@tidegate/sql';

// How a row's trace is stored in the lake's files, and what it becomes when the row is read. Both engines go by this.

type TraceField = (typeof TRACE_FIELDS)[number]['name'];

/** SQL for each field of a trace. A field that is left out is NULL. */
export type TraceSql = Partial<Record<TraceField, string>>;

/** The parent of a row that was stored before rows had parents, or that was made from a row whose id is lost. */
export const UNKNOWN_PARENT = '0';

/** The column of a file that has this field of its rows' traces. */
export const traceColumnName = (field: TraceField) => `_tidegate_${field}`;

/** The columns in which a file stores its rows' traces, each with its field. */
export const STORED_TRACE: (Column & { field: TraceField })[] = TRACE_FIELDS.filter(({ name }) => name !== 'file').map(
  ({ name, type }) => ({ name: traceColumnName(name), type, field: name }),
);

/** How an input's rows are read: by a stream, which makes new rows of them, or as they are stored. */
export type TraceMode = 'stream' | 'stored';

/** The trace of a row in these files. `place` is SQL for its file's first id, and for its position there. */
export function traceOfRow(
  { traced, row_ids }: Pick<FileGroup, 'traced' | 'row_ids'>,
  place: { firstId: string; position: string },
  { mode, hasReplacements = false }: { mode: TraceMode; hasReplacements?: boolean },
): TraceSql {
  const isStored = row_ids === 'stored';
  const byPosition = `${place.firstId} + ${place.position}`;
  const id = isStored ? `coalesce(${traceColumnName('id')}, ${byPosition})` : byPosition;
  const origin = traced ? traceColumnName('origin') : undefined;
  const replaces = isStored ? traceColumnName('replaces') : undefined;
  if (mode === 'stream') {
    const parent = row_ids === 'lost' ? UNKNOWN_PARENT : id;
    return { origin, parent, replaces: hasReplacements ? replaces : undefined };
  }
  const unstoredParent = traced ? UNKNOWN_PARENT : undefined;
  return { origin, parent: isStored ? traceColumnName('parent') : unstoredParent, id, replaces, file: place.firstId };
}
