// Makes the README's picture from the demo's history. It needs a build, and Chromium.
import { playHistory } from '../dist/history.js';
import { launchChromium } from './browser.js';

const bank = await playHistory(new globalThis.AbortController().signal);
const browser = await launchChromium();
try {
  const page = await browser.newPage({
    viewport: { width: 1360, height: 860 },
    deviceScaleFactor: 1.5,
    timezoneId: 'UTC',
  });
  await page.goto(bank.server.signInLink());
  await page.getByRole('link', { name: /See why/ }).click();
  await page.getByText('was last published').first().waitFor();
  await page.getByText('Gate', { exact: true }).first().waitFor();
  await page.mouse.move(0, 0);
  await page.screenshot({ path: 'docs/console.png', animations: 'disabled' });
} finally {
  await browser.close();
  await bank.close();
}
