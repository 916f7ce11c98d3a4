import { formatOf, piecesWithin } from '@tidegate/connectors';
import { isRowWise } from '@tidegate/definitions';
import { type Batch, type InputData, type Read, shapeOf } from '@tidegate/engine';
import { someOfGroup } from '@tidegate/lake';
import { judgesEachRowAlone } from '@tidegate/sql';

// A large batch is run a piece at a time, where that changes nothing. Each piece fits in memory, and makes a file of a
// bounded size. A piece is made of whole files, so one huge source file is still one piece. Within a piece, the engine
// may still read many small files a few hundred at a time, as `piecesOf` divides them.

const PIECE_ROWS = 2_500_000;
/** About as many rows as `PIECE_ROWS`, in text. Parquet, or a workbook, has them in a quarter of that. */
const PIECE_BYTES = 200 * 2 ** 20;
const PACKED_SHARE = 0.25;

/** The inputs of each piece of a batch, in order. Undefined where the batch must run whole, or is small enough to. */
export function inputsOfPieces(batch: Batch): Read['inputs'][] | undefined {
  const { query, inputs, expectations, waivers = [], deliveries = [] } = batch;
  if (waivers.length > 0 || deliveries.length > 1 || !expectations.every(judgesEachRowAlone)) return undefined;
  const [onlyInput, ...otherInputs] = inputs;
  // Only a dataset's own query has flows. One that a shortcut has made from it has none.
  if (!onlyInput || otherInputs.length > 0 || !('flows' in query)) return undefined;

  const [input, data] = onlyInput;
  const pieces = split(data);
  if (pieces.length < 2 || !isRowWise(query, () => shapeOf(data))) return undefined;
  return pieces.map((piece) => new Map([[input, piece]]));
}

function split(data: InputData): InputData[] {
  if (data.kind === 'files') {
    const maxBytes = formatOf(data.source).hasEncoding ? PIECE_BYTES : PIECE_BYTES * PACKED_SHARE;
    return piecesWithin(data, { maxFiles: Infinity, maxBytes });
  }
  if (data.kind !== 'table' || data.rows <= PIECE_ROWS) return [data];

  // Only the total of the rows is at hand, so the files are taken to be of one size.
  const rowsPerFile = data.rows / data.groups.flatMap(({ paths }) => paths).length;
  const filesPerPiece = Math.max(1, Math.floor(PIECE_ROWS / rowsPerFile));
  const pieces: InputData[] = [];
  for (const group of data.groups) {
    for (let start = 0; start < group.paths.length; start += filesPerPiece) {
      const piece = someOfGroup(group, (_, index) => start <= index && index < start + filesPerPiece);
      pieces.push({ ...data, groups: [piece], rows: Math.round(piece.paths.length * rowsPerFile) });
    }
  }
  return pieces;
}
