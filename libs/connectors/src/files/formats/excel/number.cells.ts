import { format, getFormatInfo, isValidFormat } from 'numfmt';

const DAY_MS = 86_400_000;
/** Excel works with this many digits, and so shows 0.3 for the 0.30000000000000004 that it has stored. */
const DIGITS = 15;
/** Excel takes 1900 for a leap year. This is the number of its 29 February, before which all days are one off. */
const FALSE_LEAP_DAY = 60;

/**
 * Gives the function that writes a cell's stored number as plain text, for cells of one number format. A format decides
 * whether the number is a date, a time or a code with leading zeros. It never rounds a number, or adds a unit to it.
 */
export function numberWriter(code: string, is1904: boolean, decimalMark: string): (stored: string) => string {
  const type = isValidFormat(code) ? getFormatInfo(code).type : 'general';
  if (type === 'date' || type === 'datetime')
    return (stored) => dateText(Number(stored), is1904, type === 'datetime') ?? stored;
  if (type === 'time')
    return (stored) => format(code.includes('[h') ? '[hh]:mm:ss' : timeFormatOf(Number(stored)), Number(stored));
  // Such as 00000 for a postal code, or 000-00-0000.
  const isCode = type === 'number' && code.includes('00') && !/[#?.,;]/.test(code.replace(/"[^"]*"|\\./g, ''));
  return (stored) => {
    const number = Number(stored);
    if (isCode && Number.isInteger(number)) return format(code, number);
    if (/^-?\d+$/.test(stored) || !Number.isFinite(number)) return stored;
    const plain = String(Number(number.toPrecision(DIGITS)));
    // Only the plain spelling has exponents.
    return plain.includes('e') ? plain : plain.replace('.', decimalMark);
  };
}

/** A format such as `h:mm` would hide a number's whole days. */
const timeFormatOf = (days: number) => (days >= 1 ? 'yyyy-mm-dd hh:mm:ss' : 'hh:mm:ss');

/** A number of days as a date and, if it has one or `withTime` asks for it, a time. Undefined for one that is no date. */
function dateText(days: number, is1904: boolean, withTime: boolean): string | undefined {
  if (!is1904 && Math.floor(days) === FALSE_LEAP_DAY) return undefined;
  const dayZero = is1904 ? Date.UTC(1904, 0, 1) : Date.UTC(1899, 11, days < FALSE_LEAP_DAY ? 31 : 30);
  const moment = new Date(dayZero + Math.round(days * DAY_MS));
  if (!(moment.getUTCFullYear() >= 1 && moment.getUTCFullYear() <= 9999)) return undefined;
  const text = moment
    .toISOString()
    .replace('T', ' ')
    .replace(/(?:\.000)?Z$/, '');
  return withTime ? text : text.replace(/ 00:00:00$/, '');
}
