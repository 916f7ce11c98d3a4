import type { ProcessOptions } from '@tidegate/runtime';
import type { Page } from 'playwright-core';
import { useBrowser } from '../support/browser.js';
import { hasServers } from '../support/project.folder.js';
import { useWorld } from '../support/world.js';

export const PHONE = { viewport: { width: 375, height: 667 } };

/** A server and a browser for the tests of a `describe`. */
export function useConsole(options: Partial<ProcessOptions> = {}) {
  const world = useWorld(hasServers ? 'servers' : 'embedded', { allowCommands: true, ...options });
  return { world, open: useBrowser(world) };
}

/**
 * Gives a function, after whose call the next request to such an address takes effect, but the page gets no answer.
 * Call this well ahead: a request that is sent just as the browser begins to intercept can slip through.
 */
export async function answerLoser(page: Page, address: string): Promise<() => void> {
  let losesNext = false;
  await page.route(address, async (route) => {
    if (!losesNext) return route.continue();
    losesNext = false;
    await route.fetch({ maxRetries: 1 });
    await route.abort();
  });
  return () => {
    losesNext = true;
  };
}

/** The text of each cell of a list, row by row. */
export async function cellsOf(page: Page, list: string): Promise<string[][]> {
  const rows = page.getByRole('group', { name: list, exact: true }).locator('tbody tr');
  await rows.first().waitFor();
  return Promise.all((await rows.all()).map((row) => row.locator('td').allInnerTexts()));
}

/** What the crosses in a part of the page say, such as "3 Jan: Late". */
export async function marksIn(page: Page, region: string): Promise<(string | null)[]> {
  const marks = await page.getByRole('region', { name: region }).locator('path[role=img]').all();
  return Promise.all(marks.map((mark) => mark.getAttribute('aria-label')));
}

export const nodeCommand = (script: string) => [process.execPath, '-e', script];
