import { formatTable } from './table.formatter.js';
import { indent, printable, styled } from './text.js';

/** How a report is written. Each method takes plain text, which can be users', and gives lines that show it as it is. */
export interface Markup {
  title(text: string): string[];
  heading(text: string): string[];
  sentences(texts: readonly string[]): string[];
  table(head: readonly string[], rows: readonly (readonly string[])[]): string[];
  /** A table that a reader can leave folded. */
  sample(label: string, head: readonly string[], rows: readonly (readonly string[])[]): string[];
}

const textTable: Markup['table'] = (head, rows) =>
  formatTable(
    head.map(printable),
    rows.map((row) => row.map(printable)),
  );

export const PLAIN_TEXT: Markup = {
  title: (text) => [printable(text)],
  heading: (text) => ['', styled('bold', printable(text))],
  sentences: (texts) => indent(texts.map(printable)),
  table: (head, rows) => indent(textTable(head, rows)),
  sample: (label, head, rows) => indent([`${label}:`, ...indent(textTable(head, rows))]),
};

/** Text that GitHub shows as it is. A character that could start markup becomes a reference, and one that could start a mention or a link gets an invisible joiner after it. */
function escaped(text: string): string {
  return printable(text)
    .replace(/[&<>|`*[\]\\~$]|(?<![\p{L}\p{N}])_|_(?![\p{L}\p{N}])/gu, (character) => `&#${character.charCodeAt(0)};`)
    .replace(/@|(?<!&)#|:(?=[a-z/+-])|(?<=www)\./gi, '$&&zwj;');
}

const markdownTable: Markup['table'] = (head, rows) => [
  '',
  ...[head.map(escaped), head.map(() => '---'), ...rows.map((row) => row.map(escaped))].map(
    (cells) => `| ${cells.join(' | ')} |`,
  ),
];

export const MARKDOWN: Markup = {
  title: (text) => [`## ${escaped(text)}`],
  heading: (text) => ['', `### ${escaped(text)}`],
  sentences: (texts) => (texts.length > 0 ? ['', ...texts.map((text) => `- ${escaped(text)}`)] : []),
  table: markdownTable,
  sample: (label, head, rows) => [
    '',
    `<details><summary>${escaped(label)}</summary>`,
    ...markdownTable(head, rows),
    '',
    '</details>',
  ],
};
