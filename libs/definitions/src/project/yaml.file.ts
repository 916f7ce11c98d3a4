import { MAX_FILE_LENGTH, MAX_YAML_DEPTH, type Place } from '@tidegate/core';
import {
  type Document,
  isMap,
  isNode,
  isPair,
  isScalar,
  isSeq,
  Lexer,
  LineCounter,
  parseDocument,
  Parser,
  visit,
} from 'yaml';
import { Findings } from '../findings.js';
import type { Path } from './schema.issues.js';

/** Gives the value for a number that YAML would change, from its text and the keys that lead to it. */
export type NumberKeeper = (written: string, keys: readonly unknown[]) => unknown;

/** A file that is well-formed YAML, with the place of each of its keys. */
export class YamlFile {
  readonly findings = new Findings((path) => this.placeAt(offsetOf(this.document.contents, path) ?? 0));
  private readonly lines = new LineCounter();
  protected readonly document: Document;

  /** Throws where the file is too large, or not well-formed. */
  constructor(
    readonly name: string,
    text: string,
    keepNumber: NumberKeeper = (written) => written,
  ) {
    refuseHuge(name, text);
    this.document = parseDocument(text, {
      lineCounter: this.lines,
      prettyErrors: false,
      uniqueKeys: false,
      logLevel: 'error',
    });
    this.checkSyntax(text);
    this.findings.throwIfAny();
    keepNumbersAsWritten(this.document, keepNumber);
  }

  /** The file as plain values. Undefined where it is a single value, or its aliases can't be resolved. */
  toValues(): object | undefined {
    try {
      const value: unknown = this.document.toJS();
      return typeof value === 'object' ? (value ?? {}) : undefined;
    } catch (error) {
      // The library throws this for an alias without its anchor, or so many aliases that they would fill the memory.
      if (!(error instanceof ReferenceError)) throw error;
      this.findings.error('syntax_error', `${error.message}.`, []);
      return undefined;
    }
  }

  /** Reports only the first error, since later ones mostly follow from it. */
  private checkSyntax(text: string): void {
    const [error] = this.document.errors;
    if (error) {
      const [offset] = error.pos;
      const isVariable = text.startsWith('${', offset - 1);
      const advice = isVariable
        ? 'Inside { } or [ ], put "${...}" in quotes.'
        : 'Check the indentation and quotes here.';
      this.findings.error('syntax_error', `${error.message}. ${advice}`, this.placeAt(offset));
      return;
    }
    const repeated = offsetOfRepeatedKey(this.document);
    if (repeated === undefined) return;
    this.findings.error('syntax_error', 'Map keys must be unique. Rename or remove this one.', this.placeAt(repeated));
  }

  protected placeAt(offset: number): Place {
    const { line, col } = this.lines.linePos(offset);
    return { file: this.name, line: Math.max(line, 1), column: Math.max(col, 1) };
  }
}

/** Refuses a text that is too long or too deep. It runs before parsing, since the parser calls itself for each level. */
function refuseHuge(file: string, text: string): void {
  const refuse = (complaint: string, line: number) => {
    const findings = new Findings();
    findings.error('too_large', complaint, { file, line, column: 1 });
    findings.throwIfAny();
  };
  if (text.length > MAX_FILE_LENGTH) {
    refuse(`This has over ${MAX_FILE_LENGTH.toLocaleString('en-US')} characters. Split it.`, 1);
  }
  const parser = new Parser();
  let line = 1;
  for (const token of new Lexer().lex(text)) {
    // `next` is a generator, which does its work only when it is read.
    Array.from(parser.next(token));
    if (parser.stack.length > MAX_YAML_DEPTH) {
      refuse(`This nests over ${MAX_YAML_DEPTH} deep. Check its brackets and indentation.`, line);
    }
    line += token.split('\n').length - 1;
  }
}

/** Finds a key that a map has twice. The parser's own check takes a time that grows with the square of a map's size. */
function offsetOfRepeatedKey(document: Document): number | undefined {
  let offset: number | undefined;
  visit(document, {
    Map(_key, { items }) {
      const seen = new Set<string>();
      for (const key of items.map((item) => item.key).filter(isScalar)) {
        const name = String(key.value);
        if (seen.has(name)) offset ??= key.range?.[0];
        seen.add(name);
      }
    },
  });
  return offset;
}

/** Keeps the numbers that YAML would change, as it makes 7 of `007` and 1.1 of `1.10`. */
function keepNumbersAsWritten(document: Document, keepNumber: NumberKeeper): void {
  visit(document, {
    Scalar(key, node, ancestors) {
      const { value, source = String(value) } = node;
      if (typeof value !== 'number' || String(value) === source) return;
      node.value = key === 'key' ? source : keepNumber(source, keysOf(ancestors));
    },
  });
}

/** The keys of the maps that a node is in, outermost first. */
export function keysOf(ancestors: readonly unknown[]): unknown[] {
  return ancestors.flatMap((each) => (isPair(each) && isScalar(each.key) ? [each.key.value] : []));
}

/** Where the path's last step that exists begins: at its key in a map, or at its item in a list. */
function offsetOf(node: unknown, [step, ...rest]: Path): number | undefined {
  const start = (of: unknown) => (isNode(of) ? of.range?.[0] : undefined);
  if (isMap(node)) {
    const pair = node.items.find(({ key }) => isScalar(key) && String(key.value) === String(step));
    if (!pair) return undefined;
    return offsetOf(pair.value, rest) ?? start(pair.key);
  }
  const item: unknown = isSeq(node) && typeof step === 'number' ? node.items[step] : undefined;
  if (item === undefined) return undefined;
  return offsetOf(item, rest) ?? start(item);
}
