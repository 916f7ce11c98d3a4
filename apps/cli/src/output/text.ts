import { styleText } from 'node:util';

type Style = 'red' | 'green' | 'yellow' | 'dim' | 'bold';

/** Colours the text, if both output streams are a terminal. A colour must only repeat what the words say. */
export function styled(style: Style, text: string): string {
  return process.stdout.isTTY && process.stderr.isTTY && process.stdout.hasColors() ? styleText(style, text) : text;
}

/** Users' text, with control characters made visible, so that a value can't move the cursor or fake a line. */
export function printable(text: string): string {
  const names: Record<string, string> = { '\n': '\\n', '\r': '\\r', '\t': '\\t' };
  return text.replace(/\p{Cc}/gu, (char) => names[char] ?? `\\x${char.charCodeAt(0).toString(16).padStart(2, '0')}`);
}

export const formatCount = (count: number) => count.toLocaleString('en-US');

/** A percentage with up to two decimals. Only an exact 0 or 100 is shown as 0% or 100%. */
export function formatPercent(percent: number): string {
  const rounded = Number(percent.toFixed(2));
  if (rounded === percent || (rounded > 0 && rounded < 100)) return `${rounded}%`;
  return rounded === 0 ? '<0.01%' : '>99.99%';
}

export const oneLine = (text: string) => printable(text.replace(/\s+/g, ' '));

/** An ISO time as `2025-01-31 23:59:59`. A missing time is shown as nothing. */
export function formatTime(iso: string | null | undefined): string {
  return iso ? iso.slice(0, 19).replace('T', ' ') : '';
}

/** The time from `from` to `to`, or until now if there is no `to`. Without `from` it is empty. */
export function formatDuration(from: string | null | undefined, to: string | null | undefined): string {
  if (!from) return '';
  const seconds = Math.max(0, (to ? Date.parse(to) : Date.now()) - Date.parse(from)) / 1000;
  if (seconds < 60) return `${seconds.toFixed(1)} s`;
  const minutes = Math.floor(seconds / 60);
  return minutes < 60
    ? `${minutes} min ${Math.floor(seconds % 60)} s`
    : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

const STATE_STYLES: Readonly<Record<string, Style>> = {
  SUCCESS: 'green',
  DELIVERED: 'green',
  FAILED: 'red',
  TIMED_OUT: 'red',
  UPSTREAM_FAILED: 'yellow',
};

export const formatState = (state: string) => styled(STATE_STYLES[state] ?? 'dim', state);

/** Indents each line that isn't empty. */
export function indent(lines: readonly string[], by = 2): string[] {
  return lines.map((line) => (line === '' ? line : ' '.repeat(by) + line));
}
