import path from 'node:path';
import { getFormatFromId } from 'numfmt';
import type { WorkbookArchive } from './workbook.archive.js';

/** What a workbook says about all its sheets. */
export interface Workbook {
  /** The sheets that have cells, in order. `part` is the name of a sheet's XML in the archive. */
  sheets: { name: string; part: string; isHidden: boolean }[];
  /** Whether dates count their days from 1904, as early Macs did, and not from 1900. */
  is1904: boolean;
  /** Whether it asks to be calculated when it is opened, as one that a program has written does. */
  awaitsCalculation: boolean;
  /** The number format of each style of cell. */
  formats: string[];
  /** The part that has the texts which cells refer to by number, if there is one. */
  stringsPart: string | undefined;
}

/** A link from one part of the archive to another. `kind` is the last word of its type, such as `worksheet`. */
interface Link {
  id: string | undefined;
  kind: string;
  part: string;
}

const isTrue = (attribute: string | undefined) => attribute === '1' || attribute === 'true';

export async function readWorkbook(archive: WorkbookArchive): Promise<Workbook> {
  const main = (await linksOf(archive, '')).find(({ kind }) => kind === 'officeDocument')?.part;
  if (!main?.endsWith('.xml')) throw new Error('it is no .xlsx workbook. Save it as one.');
  const links = await linksOf(archive, main);
  const partOf = (kind: string) => links.find((link) => link.kind === kind)?.part;

  const stylesPart = partOf('styles');
  const formats = stylesPart ? await readFormats(archive, stylesPart) : [];
  const workbook: Workbook = {
    sheets: [],
    is1904: false,
    awaitsCalculation: false,
    formats,
    stringsPart: partOf('sharedStrings'),
  };
  await archive.read(main, {
    open(element, attributes) {
      if (element === 'workbookPr') workbook.is1904 ||= isTrue(attributes.date1904);
      if (element === 'calcPr') workbook.awaitsCalculation = isTrue(attributes.fullCalcOnLoad);
      if (element !== 'sheet') return;
      const linkId = Object.entries(attributes).find(([name]) => name.endsWith(':id'))?.[1];
      const part = links.find(({ id, kind }) => id === linkId && kind === 'worksheet')?.part;
      const { name = '', state = 'visible' } = attributes;
      if (part) workbook.sheets.push({ name, part, isHidden: state !== 'visible' });
    },
  });
  return workbook;
}

/** The links of one part or, for the empty name, of the archive itself. */
async function linksOf(archive: WorkbookArchive, part: string): Promise<Link[]> {
  const { dir, base } = path.posix.parse(part);
  const links: Link[] = [];
  await archive.read(path.posix.join(dir, '_rels', `${base}.rels`), {
    open(_element, { Id: id, Type: type, Target: target }) {
      if (type && target)
        links.push({ id, kind: path.posix.basename(type), part: path.posix.resolve('/', dir, target).slice(1) });
    },
  });
  return links;
}

async function readFormats(archive: WorkbookArchive, part: string): Promise<string[]> {
  const customFormats = new Map<number, string | undefined>();
  const formatIds: number[] = [];
  // Other lists have elements of the same names, for named styles and for conditional formats.
  let list = '';
  await archive.read(part, {
    open(element, { numFmtId = '0', formatCode }) {
      if (['numFmts', 'cellStyleXfs', 'cellXfs', 'dxfs'].includes(element)) list = element;
      if (element === 'numFmt' && list === 'numFmts') customFormats.set(Number(numFmtId), formatCode);
      if (element === 'xf' && list === 'cellXfs') formatIds.push(Number(numFmtId));
    },
  });
  return formatIds.map((id) => customFormats.get(id) ?? builtInFormat(id));
}

function builtInFormat(id: number): string {
  // These formats have no one code, since each East Asian edition of Excel has its own.
  if (id === 32 || id === 33) return 'h:mm:ss';
  if ((id >= 27 && id <= 36) || (id >= 50 && id <= 58)) return 'yyyy-mm-dd';
  return getFormatFromId(id);
}
