import { closeSync, openSync, readSync, writeFileSync } from 'node:fs';
import type { WorkbookArchive } from './workbook.archive.js';

/** Collects the pieces of one text, which has several where its style changes. The readings above Japanese text are left out. */
export class RichText {
  private pieces = '';
  private isInReading = false;

  open(element: string): void {
    if (element === 'rPh') this.isInReading = true;
  }

  close(element: string, text: string): void {
    if (element === 'rPh') this.isInReading = false;
    if (element === 't' && !this.isInReading) this.pieces += text;
  }

  /** Gives the text so far, and starts the next. */
  take(): string {
    const text = unescaped(this.pieces);
    this.pieces = '';
    return text;
  }
}

/** A workbook writes the characters that XML can't hold as `_x000D_`. */
export const unescaped = (text: string) =>
  text.replace(/_x([\da-f]{4})_/gi, (_, code: string) => String.fromCharCode(Number.parseInt(code, 16)));

/** The texts that cells refer to by number. They are kept in a file, since a large workbook has millions. */
export class SharedStrings {
  /** Where each text starts in the file, and lastly where the file ends. */
  private readonly offsets = [0];
  private readonly descriptor: number;

  constructor(file: string) {
    this.descriptor = openSync(file, 'w+');
  }

  async load(archive: WorkbookArchive, part: string): Promise<void> {
    const text = new RichText();
    let size = 0;
    await archive.read(part, {
      open: (element) => text.open(element),
      close: (element, content) => {
        text.close(element, content);
        if (element !== 'si') return;
        const bytes = Buffer.from(text.take());
        writeFileSync(this.descriptor, bytes);
        size += bytes.length;
        this.offsets.push(size);
      },
    });
  }

  at(index: number): string {
    const start = this.offsets[index];
    const end = this.offsets[index + 1];
    if (start === undefined || end === undefined)
      throw new Error('a cell refers to a text that it lacks. Save it again.');
    const bytes = Buffer.allocUnsafe(end - start);
    readSync(this.descriptor, bytes, 0, bytes.length, start);
    return bytes.toString();
  }

  close(): void {
    closeSync(this.descriptor);
  }
}
