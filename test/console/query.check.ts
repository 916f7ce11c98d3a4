import type { Page, Route } from 'playwright-core';
import { describe, expect, it } from 'vitest';
import { click, hasBrowser, shown } from '../support/browser.js';
import { useConsole } from './console.world.js';

const PRIVATE = "SELECT 'a private matter'";

describe.skipIf(!hasBrowser)('typed SQL in the console', () => {
  const { world, open } = useConsole();
  const editorOf = (page: Page) => page.getByRole('textbox', { name: 'SQL' });
  const linesOf = (page: Page) => editorOf(page).locator('.cm-line').allTextContents();
  async function runPrivateQuery() {
    const page = await open('/query');
    await editorOf(page).fill(PRIVATE);
    await page.keyboard.press('Control+Enter');
    await page.getByRole('group', { name: 'The result' }).waitFor();
    return page;
  }

  it('gets a new line from Enter while suggestions show, and a suggestion only once one is chosen', async () => {
    const page = await open('/query');
    const suggestions = page.getByRole('listbox');
    // The editor ignores keys for its first 75 ms of showing suggestions, which would hide the fault.
    const settle = () => suggestions.waitFor().then(() => page.waitForTimeout(200));
    await editorOf(page).pressSequentially('SELECT 1 AS a');
    await settle();
    await page.keyboard.press('Enter');
    await page.keyboard.type('WHER');
    await settle();
    await page.keyboard.press('ArrowDown');
    await page.keyboard.press('Enter');
    expect((await linesOf(page)).map((line) => line.trim())).toEqual(['SELECT 1 AS a', 'WHERE']);
  });

  it('is cleared by a sign-out that fails, which says so', async () => {
    const page = await runPrivateQuery();
    await page.route('**/api/v1/session', (route) => route.abort(), { times: 1 });
    await click(page, 'Sign out');
    await shown(page.getByRole('alert'), "You are still signed in. The server can't be reached.");
    expect(page.faults.splice(0)).toEqual([expect.stringContaining('ERR_FAILED')]);
    expect(await page.evaluate('location.href + JSON.stringify({ ...sessionStorage })')).not.toContain('private');
    await click(page, 'Sign out');
    await page.getByLabel('Token').waitFor();
  });

  it('asks the API for nothing else while it signs out', async () => {
    const page = await runPrivateQuery();
    const requests: string[] = [];
    page.on('request', (request) => requests.push(`${request.method()} ${new URL(request.url()).pathname}`));
    const held = new Promise<Route>((resolve) => void page.route('**/api/v1/session', resolve, { times: 1 }));
    await click(page, 'Sign out');
    const signOut = await held;
    await shown(page.getByRole('status'), 'Signing out');
    const apiCalls = requests.filter((request) => request.includes(' /api/'));
    expect([apiCalls, page.url()]).toEqual([['DELETE /api/v1/session'], `${world.api.url}/`]);
    await signOut.continue();
    await page.getByLabel('Token').waitFor();
  });

  it('is not shown to the next user of the browser, not even by the Back button', async () => {
    const { token } = await world.api.ok('POST', '/tokens', { name: 'next', role: 'viewer', read_rows: true });
    const page = await runPrivateQuery();
    await click(page, 'Tables', 'link');
    await shown(page, 'No tables yet');
    await click(page, 'Sign out');
    await page.getByLabel('Token').fill(token);
    await page.keyboard.press('Enter');
    await shown(page, 'No jobs yet');
    await page.goBack();
    await editorOf(page).waitFor();
    expect([await linesOf(page), page.url()]).toEqual([[''], `${world.api.url}/query`]);
  });
});
