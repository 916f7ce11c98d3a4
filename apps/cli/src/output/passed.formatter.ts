import { listed, shortName } from '@tidegate/core';
import type { PassedReport, UsedPass } from '@tidegate/pipelines';
import { formatTime, printable } from './text.js';

/** The lines that say which passes a passed read went by. There are none for any other query. */
export function formatPassedReport({ passes = [], uncovered = [], ungated = [] }: Partial<PassedReport>): string[] {
  const lines = passes.flatMap(formatPass);
  if (uncovered.length > 0) {
    const names = listed(uncovered.map((name) => printable(shortName(name))));
    lines.push(
      `No gate covers ${names}, which ${uncovered.length === 1 ? 'was read as it is' : 'were read as they are'} now.`,
    );
  }
  for (const table of ungated)
    lines.push(
      `${shortName(table)} may have rejected rows: it is built from a gate's tables, and is not behind that gate.`,
    );
  return [...new Set(lines)];
}

function formatPass({ gate, run_id, passed_at, age_seconds, tables }: UsedPass): string[] {
  const versions = tables.map(({ table, version }) => `${shortName(table)} at version ${version}`);
  const when = `${formatTime(passed_at)} UTC, ${formatAge(age_seconds)} ago`;
  const lines = [`Read ${listed(versions)}, which ${gate} passed at ${when} (run ${run_id}).`];
  for (const { table, version, newest_version, unfit } of tables) {
    if (unfit) lines.push(`A later pass doesn't count for ${shortName(table)}. ${printable(unfit)}`);
    else if (newest_version > version) lines.push(`${shortName(table)} has since come to version ${newest_version}.`);
  }
  return lines;
}

function formatAge(seconds: number): string {
  if (seconds < 120) return `${seconds} s`;
  if (seconds < 2 * 3600) return `${Math.floor(seconds / 60)} min`;
  return seconds < 2 * 86_400 ? `${Math.floor(seconds / 3600)} h` : `${Math.floor(seconds / 86_400)} days`;
}
