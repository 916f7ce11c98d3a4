import { messageOf, TidegateError } from '@tidegate/core';
import type { ListedFile } from '@tidegate/sources';
import { readRaised } from '@tidegate/sql';
import { z } from 'zod';

const errorSchema = z.object({ exception_type: z.string(), exception_message: z.string() });

/** An error whose message has a row's value where the template has `{}`. */
function quoting(code: string, template: string, value: string): TidegateError {
  return new TidegateError(
    code,
    template.replace('{}', () => value),
    { withoutValues: template.replace('{}', '(not shown)') },
  );
}

const TYPE_NAMES: Readonly<Record<string, string>> = {
  INT8: 'tinyint',
  INT16: 'smallint',
  INT32: 'int',
  INT64: 'bigint',
  INT128: 'a wide number',
  HUGEINT: 'a wide number',
  VARCHAR: 'string',
};

const CSV_CAUSES: [RegExp, string][] = [
  [
    /Expected Number of Columns: (\d+) Found: (\d+)/,
    'It has $2 fields where $1 are expected. Mend the line, or set sep, quote or skipRows.',
  ],
  [/unterminated quote/, "A quote is not closed. Mend the line, or set quote or escape (as in escape => '\\\\')."],
  [
    /Invalid unicode|not (?:utf|latin)\S* encoded/i,
    "It is not in the file's encoding. Save it as UTF-8, or set encoding.",
  ],
  [/Maximum line size/, 'It is too long. Check for a quote that is not closed.'],
  [/Malformed JSON/, 'It is not well-formed JSON. Check that it is complete, and that each row is one object.'],
  [/invalid state/, 'It is not well-formed CSV. Check that all lines end alike, and that quotes are closed.'],
];

/** Restates an error of DuckDB's in the user's terms: their files and values, and none of the generated SQL. */
export function explainError(error: unknown, files: readonly ListedFile[]): unknown {
  const json = /\{"exception_type[^]*\}/.exec(messageOf(error))?.[0];
  const parsed = error instanceof TidegateError || !json ? undefined : errorSchema.safeParse(JSON.parse(json)).data;
  if (!parsed) return error;
  const { exception_type: kind, exception_message: text } = parsed;

  const raised = readRaised(text);
  if (raised) return quoting(raised.code, raised.message, `'${raised.value}'`);

  const firstLine = (text.split('\n')[0] ?? '').replace(
    /\b(?:INT\d+|HUGEINT|VARCHAR)\b/g,
    (name) => TYPE_NAMES[name] ?? name,
  );
  const file = files
    .filter(({ realPath }) => text.includes(realPath))
    .sort((a, b) => b.realPath.length - a.realPath.length)[0];
  if (file) {
    const line = /CSV Error on Line: (\d+)/.exec(text)?.[1];
    const [cause] = CSV_CAUSES.flatMap(([pattern, advice]) => pattern.exec(text)?.[0].replace(pattern, advice) ?? []);
    const reason = cause ?? `${firstLine.replaceAll(file.realPath, file.path).trim()} Mend the file, or move it away.`;
    return new TidegateError('unreadable_file', `Can't read ${file.path}${line ? `, line ${line}` : ''}: ${reason}`);
  }

  if (text.includes('More than one row returned by a subquery')) {
    return new TidegateError(
      'invalid_value',
      'A subquery that is used as a value gave more than one row. Aggregate it, or narrow it.',
    );
  }
  if (kind === 'IO') return new TidegateError('storage_failed', firstLine, { cause: error });
  if (kind === 'Out of Memory') return new TidegateError('out_of_memory', firstLine, { cause: error });
  if (['Binder', 'Parser', 'Not implemented'].includes(kind)) {
    return new TidegateError('unsupported_sql', `The engine can't run this form of query: ${firstLine}`, {
      cause: error,
    });
  }
  if (text.includes('File is not latin-1 encoded')) {
    const names = files.slice(0, 5).map(({ path }) => path);
    return new TidegateError(
      'unreadable_file',
      `Can't read ${names.join(' or ')}: it has characters that ISO-8859-1 lacks, such as € or curly quotes. Save it as UTF-8.`,
    );
  }
  const detail = firstLine.replace(/ when casting from source column.*|!$/, '');
  return /overflow|out of range/i.test(text)
    ? quoting('overflow', 'A value is too large for its type: {}. CAST to a wider type first.', detail)
    : quoting('invalid_value', "A value can't be computed: {}.", detail);
}
