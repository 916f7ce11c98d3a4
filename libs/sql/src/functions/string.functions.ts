import { BOOLEAN, INT, STRING } from '../data-type.js';
import { unsupported } from '../sql.errors.js';
import { mapList, quoteText, raise } from '../translation/duckdb.text.js';
import { fixed, type FunctionTable, scalar } from '../translation/spark.function.js';

/** The letters whose capital is several letters, such as ß, all of which lie in these ranges. DuckDB maps one to one. */
const EXPANDING = [
  [0xdf, 0x587],
  [0x1e96, 0x1ffc],
  [0xfb00, 0xfb17],
].flatMap(([from = 0, to = 0]) =>
  Array.from({ length: to - from + 1 }, (_, index) => String.fromCodePoint(from + index)).filter(
    (letter) => letter.toUpperCase().length > 1,
  ),
);

function upper(text: string): string {
  const letters = quoteText(EXPANDING.join(''));
  const capitals = `string_split(${quoteText(EXPANDING.map((letter) => letter.toUpperCase()).join(' '))}, ' ')`;
  const each = mapList(
    `string_split(${text}, '')`,
    (c) => `coalesce(${capitals}[instr(${letters}, ${c})], upper(${c}))`,
  );
  return `CASE WHEN strlen(${text}) = length(${text}) THEN upper(${text}) ELSE list_aggregate(${each}, 'string_agg', '') END`;
}

function lower(text: string): string {
  const special = `regexp_replace(replace(${text}, 'İ', 'i' || chr(775)), '(\\pL)Σ(\\PL|$)', '\\1ς\\2', 'g')`;
  return `lower(CASE WHEN strlen(${text}) = length(${text}) THEN ${text} ELSE ${special} END)`;
}

/** Position 0 is position 1, and a start before the text's beginning uses up length. */
function substring(text: string, position: string, length: string): string {
  const start = `CASE WHEN ${position} > 0 THEN ${position} WHEN ${position} < 0 THEN length(${text}) + ${position} + 1 ELSE 1 END`;
  const slice = `substr(${text}, greatest(${start}, 1), greatest(least(${start}, 1) - 1 + CAST(${length} AS BIGINT), 0))`;
  return `CASE WHEN ${position} IS NOT NULL AND ${length} IS NOT NULL THEN ${slice} END`;
}

const notNegative = (count: string) => `CASE WHEN ${count} < 0 THEN 0 ELSE ${count} END`;

const pad = (name: string) =>
  scalar(
    [STRING, INT, STRING],
    STRING,
    (text, length, filler) =>
      `CASE WHEN ${filler} = '' THEN left(${text}, ${notNegative(length)}) ELSE ${name}(${text}, ${notNegative(length)}, ${filler}) END`,
    ["' '"],
  );

/** Only spaces go: DuckDB's default takes other blanks too. */
const trim = (name: string) => scalar([STRING], STRING, (text) => `${name}(${text}, ' ')`);

export const STRING_FUNCTIONS: FunctionTable = {
  '||, concat': fixed([1, Infinity], STRING, (call) => {
    if (call.args.some(({ type }) => type.kind === 'array' || type.kind === 'binary')) {
      throw unsupported(call.at, 'Joining arrays or binary values');
    }
    return call.args.map((_, index) => call.as(index, STRING)).join(' || ');
  }),
  concat_ws: fixed([2, Infinity], STRING, (call) => {
    if (call.args.some(({ type }) => type.kind === 'array'))
      throw unsupported(call.at, 'concat_ws of an array', 'Use array_join.');
    return `concat_ws(${call.args.map((_, index) => call.as(index, STRING)).join(', ')})`;
  }),
  'length, len, char_length, character_length': scalar([STRING], INT, (text) => `length(${text})`),
  'upper, ucase': scalar([STRING], STRING, upper),
  'lower, lcase': scalar([STRING], STRING, lower),
  trim: trim('trim'),
  ltrim: trim('ltrim'),
  rtrim: trim('rtrim'),
  'substring, substr': scalar([STRING, INT, INT], STRING, substring, ['2147483647']),
  left: scalar([STRING, INT], STRING, (text, count) => `left(${text}, ${notNegative(count)})`),
  right: scalar([STRING, INT], STRING, (text, count) => `right(${text}, ${notNegative(count)})`),
  lpad: pad('lpad'),
  rpad: pad('rpad'),
  repeat: scalar([STRING, INT], STRING, (text, count) => `repeat(${text}, ${count})`),
  replace: scalar([STRING, STRING, STRING], STRING, (text, from, to) => `replace(${text}, ${from}, ${to})`, ["''"]),
  instr: scalar([STRING, STRING], INT, (text, part) => `instr(${text}, ${part})`),
  contains: scalar([STRING, STRING], BOOLEAN, (text, part) => `contains(${text}, ${part})`),
  startswith: scalar([STRING, STRING], BOOLEAN, (text, part) => `starts_with(${text}, ${part})`),
  endswith: scalar([STRING, STRING], BOOLEAN, (text, part) => `ends_with(${text}, ${part})`),
  split_part: scalar([STRING, STRING, INT], STRING, (text, separator, number) => {
    const parts = `CASE WHEN ${separator} = '' THEN [${text}] ELSE string_split(${text}, ${separator}) END`;
    return `CASE WHEN ${text} IS NULL OR ${separator} IS NULL OR ${number} IS NULL THEN NULL
      WHEN ${number} = 0 THEN ${raise('invalid_value', 'split_part counts from 1, and was given 0.')}
      ELSE coalesce((${parts})[${number}], '') END`;
  }),
  md5: scalar([STRING], STRING, (text) => `md5(${text})`),
  'sha1, sha': scalar([STRING], STRING, (text) => `sha1(${text})`),
  sha2: fixed([2, 2], STRING, (call) => {
    if (!['0', '256'].includes(call.constant(1))) throw unsupported(call.at, 'sha2 with that length', 'Use 256.');
    return `sha256(${call.as(0, STRING)})`;
  }),
  uuid: { ...fixed([0, 0], STRING, () => 'uuid()'), drift: 'stamp' },
};
