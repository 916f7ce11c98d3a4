import axe from 'axe-core';
import type { Browser, BrowserContextOptions, Locator, Page } from 'playwright-core';
import { afterAll, afterEach, beforeAll, expect, onTestFinished } from 'vitest';
import { findChromium, launchChromium } from '../../scripts/browser.js';
import { eventually } from './api.js';
import type { World } from './world.js';

export const hasBrowser = findChromium() !== undefined;

/** One browser for the tests of a `describe`. A test fails if its page logs an error, or asks another host for anything. */
export function useBrowser(world: World) {
  let browser: Browser;
  beforeAll(async () => {
    browser = await launchChromium();
  });
  afterAll(() => browser.close());
  // Before the world is emptied, or a page's last request would find files gone.
  afterEach(async () => {
    for (const context of browser.contexts()) await context.close();
  });

  /** With `token: null`, it isn't signed in. */
  return async function open(
    path: string,
    { token, ...options }: BrowserContextOptions & { token?: string | null } = {},
  ) {
    const context = await browser.newContext({ baseURL: world.api.url, reducedMotion: 'reduce', ...options });
    const faults: string[] = [];
    onTestFinished(() => expect(faults).toEqual([]));
    if (token !== null)
      await context.request.post('/api/v1/session', {
        data: { token: token ?? world.api.token },
        headers: { 'x-tidegate-console': '1' },
      });
    const page = await context.newPage();
    page.on('console', (message) => ['error', 'warning'].includes(message.type()) && faults.push(message.text()));
    page.on('pageerror', (error) => faults.push(error.message));
    page.on('request', (request) => request.url().startsWith(world.api.url) || faults.push(request.url()));
    await page.goto(path);
    return Object.assign(page, { faults });
  };
}

export const click = (page: Page | Locator, name: string | RegExp, role: 'button' | 'link' | 'tab' = 'button') =>
  page.getByRole(role, { name, exact: true }).first().click();

export const shown = (page: Page | Locator, text: string | RegExp) => page.getByText(text).first().waitFor();

/** Once the page has loaded and stands still, it has no serious finding of axe's, and is no wider than its window. */
export async function expectUsable(page: Page): Promise<void> {
  const busy =
    "document.querySelectorAll('[aria-label=Loading], [data-loading]').length + document.getAnimations().length";
  await eventually(async () => expect(await page.evaluate(busy)).toBe(0));
  await page.evaluate(axe.source);
  const { violations } = await page.evaluate<axe.AxeResults>("axe.run({ resultTypes: ['violations'] })");
  const serious = violations.filter(({ impact }) => impact === 'serious' || impact === 'critical');
  expect(
    serious.map(({ id, nodes }) => `${id}: ${nodes[0]?.html ?? ''} ${nodes[0]?.failureSummary ?? ''}`),
    page.url(),
  ).toEqual([]);
  expect(await page.evaluate('document.documentElement.scrollWidth <= innerWidth'), page.url()).toBe(true);
}
