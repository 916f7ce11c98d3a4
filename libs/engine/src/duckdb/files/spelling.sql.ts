import { type DataType, quoteText } from '@tidegate/sql';

// The ways in which people write numbers and dates, besides the plain one. Each is read by rewriting it as the plain one.

export type DecimalMark = '.' | ',';
export type DateOrder = 'dmy' | 'mdy';

export const matches = (sql: string, pattern: string) =>
  `regexp_full_match(${sql}, ${quoteText(` *(?:${pattern}) *`)})`;

const SPACE = "[ '’\u00a0\u202f]";

function numberWith(mark: DecimalMark): string {
  const [point, group] = mark === '.' ? ['\\.', ','] : [',', '\\.'];
  const whole = `[1-9]\\d{0,2}(?:(?:${group}\\d{3})+|(?:${SPACE}\\d{3})+)|[1-9]\\d?(?:${group}\\d\\d)+${group}\\d{3}|\\d+`;
  const digits = `(?:${whole})(?:${point}\\d+)?`;
  return `[-+−]?${digits}(?:[eE][+-]?\\d+)?|\\(${digits}\\)|${digits}-`;
}

export const NUMBER_WITH = { '.': numberWith('.'), ',': numberWith(',') };
export const ANY_NUMBER = `${NUMBER_WITH['.']}|${NUMBER_WITH[',']}`;

/** A thousand times greater with one decimal mark than with the other. */
export const twoWays = (mark: DecimalMark) => `[-+−(]?[1-9]\\d{0,2}[${mark}]\\d{3}[-)]?`;

/** Whole numbers that could as well be phone numbers, addresses or codes. */
export const CODE_LIKE = `.*\\d${SPACE}\\d.*|.*\\..*\\..*|\\(.*|.*-`;

export function respellNumber(sql: string, mark: DecimalMark): string {
  const noise = quoteText(`^\\D+|\\D+$|${SPACE}|${mark === '.' ? ',' : '\\.'}`);
  const sign = `CASE WHEN regexp_matches(${sql}, '^ *[-−(]|- *$') THEN '-' ELSE '' END`;
  return `CASE WHEN ${matches(sql, NUMBER_WITH[mark])} THEN ${sign} || replace(regexp_replace(${sql}, ${noise}, '', 'g'), ',', '.') ELSE ${sql} END`;
}

const CLOCK = '\\d\\d?:\\d\\d(?::\\d\\d(?:\\.\\d+)?)?(?: ?[AaPp][Mm])?';
const timed = (day: string) => `(${day})(?:(?:T|,? +)(${CLOCK}))?`;
const NAMED = '\\d\\d?[-. ]+[A-Za-z]{3,9}[-., ]+|[A-Za-z]{3,9}[. ]+\\d\\d?,? +';
const NUMBERED = '\\d\\d?/\\d\\d?/|\\d\\d?-\\d\\d?-';
const DOTTED = '\\d\\d?\\.\\d\\d?\\.';

export const ANY_DATE = timed(`(?:${NAMED}|${NUMBERED}|${DOTTED})\\d{4}|\\d{4}(?:[-/.]\\d\\d?){2}|[12]\\d{7}`);
/** Dates with points start with the day, wherever they are written. These don't. */
export const UNORDERED_DATE = timed(`(?:${NUMBERED})\\d{4}`);
export const SHORT_YEAR = timed(`(?:${NAMED}|${NUMBERED}|${DOTTED})\\d\\d`);

const partOf = (sql: string, group: number) => `regexp_extract(${sql}, ${quoteText(`^ *${ANY_DATE} *$`)}, ${group})`;
const ORDERS = { dmy: '%d %m %Y', mdy: '%m %d %Y' };
const UNMISTAKABLE = ['%Y %m %d', '%d %b %Y', '%d %B %Y', '%b %d %Y', '%B %d %Y', '%Y%m%d'];

const dayBy = (sql: string, formats: string[]) =>
  `try_strptime(regexp_replace(${partOf(sql, 1)}, '[-/., ]+', ' ', 'g'), [${formats.map(quoteText).join(', ')}])`;

/** NULL where the text is no date in that order. */
export const dayIn = (sql: string, order: DateOrder) => dayBy(sql, [ORDERS[order]]);

export function respellDate(sql: string, order: DateOrder | undefined, type: DataType): string {
  const day = `strftime(${dayBy(sql, [...(order ? [ORDERS[order]] : []), ...UNMISTAKABLE])}, '%Y-%m-%d')`;
  const clock = partOf(sql, 2);
  const time = `CASE WHEN ${clock} = '' THEN ''
    WHEN ${clock} ILIKE '%m' THEN strftime(try_strptime(replace(upper(${clock}), ' ', ''), ['%I:%M%p', '%I:%M:%S%p', '%I:%M:%S.%f%p']), ' %H:%M:%S.%f')
    ELSE regexp_replace(' ' || ${clock}, ' (\\d):', ' 0\\1:') END`;
  // A spreadsheet adds midnight to a date.
  const rest = type.kind === 'date' ? `regexp_replace(${time}, '^ [0:.]+$', '')` : time;
  return `coalesce(${day} || ${rest}, ${sql})`;
}
