export const shortName = (table: string) => table.replace(/^main\.(?:default\.)?/, '');

export const count = (value: number) => value.toLocaleString('en-US');

export const counted = (value: number, noun: string) => `${count(value)} ${noun}${value === 1 ? '' : 's'}`;

export const compact = (value: number) =>
  value.toLocaleString('en-US', { notation: 'compact', maximumFractionDigits: 2 });

/** Rounded down, so that only a clean record reads 100%. */
export const percent = (value: number) => `${Math.floor(value * 100 + 1e-9) / 100}%`;

export const listed = (names: readonly string[]) => new Intl.ListFormat('en').format(names);

/** `validation_failed` is "Validation failed". */
export const words = (code: string) => code.charAt(0).toUpperCase() + code.slice(1).toLowerCase().replaceAll('_', ' ');

export const threshold = ({ amount, unit }: { amount: number; unit: string }) =>
  unit === 'percent' ? `${amount}%` : counted(amount, 'row');

export function duration(milliseconds: number): string {
  const seconds = Math.max(milliseconds, 0) / 1000;
  if (seconds < 1) return `${Math.round(seconds * 1000)} ms`;
  if (seconds < 60) return `${Number(seconds.toFixed(seconds < 10 ? 1 : 0))} s`;
  const minutes = Math.floor(seconds / 60);
  const hours = Math.floor(seconds / 3600);
  if (hours === 0) return `${minutes} min`;
  return hours < 48
    ? `${hours} h${minutes % 60 > 0 && hours < 10 ? ` ${minutes % 60} min` : ''}`
    : `${Math.floor(hours / 24)} days`;
}

export const between = (from: string, to: string) => Date.parse(to) - Date.parse(from);

export function relative(time: string, now: number): string {
  const gap = Date.parse(time) - now;
  if (Math.abs(gap) < 60_000) return gap > 10_000 ? 'in a moment' : 'just now';
  return gap > 0 ? `in ${duration(gap)}` : `${duration(-gap)} ago`;
}

const formatter = (options: Intl.DateTimeFormatOptions) => {
  const format = new Intl.DateTimeFormat('en-GB', options);
  return (time: string | number) => format.format(new Date(time));
};

/** In the browser's time zone, which `fullTime` names. */
export const dayAndTime = formatter({ day: 'numeric', month: 'short', hour: '2-digit', minute: '2-digit' });
export const dayTimeAndZone = formatter({
  day: 'numeric',
  month: 'short',
  hour: '2-digit',
  minute: '2-digit',
  timeZoneName: 'short',
});
export const fullTime = formatter({ dateStyle: 'medium', timeStyle: 'long' });
export const day = formatter({ day: 'numeric', month: 'short' });
export const utcDay = formatter({ day: 'numeric', month: 'short', timeZone: 'UTC' });

export const quoteName = (name: string) => (/^[a-z_]\w*$/i.test(name) ? name : `\`${name.replaceAll('`', '``')}\``);

export const sqlName = (table: string) => shortName(table).split('.').map(quoteName).join('.');

/** What starts a job that has `on_table_update`, in words. Undefined for any other job. */
export const tableTriggerText = (tables: readonly string[]) =>
  tables.length > 0 ? `On changes of ${tables.map(shortName).join(', ')}` : undefined;
