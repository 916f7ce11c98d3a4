import { describe, expect, it } from 'vitest';
import { eventually, outcomes, taskOf } from '../support/api.js';
import { click, expectUsable, hasBrowser, shown } from '../support/browser.js';
import { goodNightThenBad } from '../support/nights.js';
import { medallion, tasksOf } from '../support/projects.js';
import { startReceiver } from '../support/receivers.js';
import { answerLoser, nodeCommand, PHONE, useConsole } from './console.world.js';

describe.skipIf(!hasBrowser)('runs in the console', () => {
  const { world, open } = useConsole();
  const allRuns = async () => (await world.api.ok('GET', '/runs')).items;

  it('picks a task on Enter, never starts the whole job for typed text, and starts one run although an answer is lost', async () => {
    const tasks = { load_more: { command: nodeCommand('') }, load: { command: nodeCommand('') } };
    await world.deploy({ pipelines: {}, jobs: { job: { tasks } } });
    const page = await open('/jobs/job');
    await click(page, 'Run now');
    const loseNextAnswer = await answerLoser(page, '**/jobs/job/runs');
    const field = page.getByPlaceholder('All tasks');
    await field.fill('nothing');
    await page.keyboard.press('Enter');
    await page.getByLabel('Reason').click();
    await shown(page, 'You typed "nothing", and picked no task.');
    expect(await page.getByRole('button', { name: 'Start run' }).isDisabled()).toBe(true);
    await field.pressSequentially('load');
    await page.keyboard.press('Enter');
    await page.keyboard.press('Tab');
    expect(await allRuns()).toEqual([]);

    loseNextAnswer();
    await click(page, 'Start run');
    await shown(page.getByRole('alert'), "can't be reached");
    expect(page.faults.splice(0)).toEqual([expect.stringContaining('ERR_FAILED')]);
    await click(page, 'Start run');
    await page.waitForURL('**/runs/*');
    expect(await allRuns()).toMatchObject([{ only: ['load'] }]);
  });

  it('marks an old error as the earlier attempt’s during a repair, and keeps the failure on the overview until it is mended', async () => {
    const { bad } = await goodNightThenBad(world);
    const paused = world.pauseAt('before_reads', 'ingest');
    await world.api.ok('POST', `/runs/${bad.id}/repair`, {});
    const release = await paused;
    const page = await open(`/runs/${bad.id}?task=validate`);
    const panel = page.getByRole('region', { name: 'Task validate' });
    await shown(panel, 'An earlier attempt (1) failed:');
    expect(await panel.getByRole('alert').count()).toBe(0);
    await click(page, 'Overview', 'link');
    await shown(page, /A repair is under way · An earlier attempt failed: .*in_credit/);

    await world.api.ok('POST', `/runs/${bad.id}/cancel`, {});
    release();
    await page.reload();
    await shown(page, 'nightly failed at validate');
    await shown(page, /^Canceled /);
    world.deliver('late', [[3, 500]]);
    await world.api.repair(bad);
    await page.reload();
    await shown(page, 'Nothing needs attention.');
  });

  it('shows the last lines that a command printed as it ended', async () => {
    const script = `console.log('first line');
      setInterval(() => { if (require('fs').existsSync('go')) { console.log('last line'); process.exit() } }, 20)`;
    await world.deploy({ pipelines: {}, jobs: { job: { tasks: { talk: { command: nodeCommand(script) } } } } });
    const run = await world.api.start('job');
    const page = await open(`/runs/${run.id}`);
    const log = page.getByRole('group', { name: 'The output of attempt 1' });
    await shown(log, 'first line');
    // The page reads the log just before the command ends, and so learns of the end before its next read.
    await page.waitForResponse('**/logs');
    world.folder.write({ go: '' });
    await shown(log, 'last line');
    expect((await world.api.finished(run)).state).toBe('SUCCESS');
  });

  it('says what a waiver lets through, and shows it on the run, whose main columns fit a phone', async () => {
    const { bad } = await goodNightThenBad(world);
    const page = await open(`/runs/${bad.id}`, PHONE);
    const rules = page.getByRole('group', { name: 'The rules of checked' });
    await shown(rules, 'in_credit');
    expect(await rules.evaluate((list) => list.scrollWidth - list.clientWidth)).toBe(0);
    await expectUsable(page);

    await click(page, 'Waive…');
    await shown(
      page.getByRole('dialog'),
      /gold will be built from data that failed the check, and that may be incomplete/,
    );
    await page.getByLabel('Are accepted').check();
    await page.getByLabel('Reason').fill('Month end');
    await click(page, 'Waive and run 3 tasks again');
    await shown(page, 'Repaired.');
    await shown(page, /^In checked, .+ waived in_credit, and its rows were accepted: Month end$/);
    expect((await world.api.ok('GET', `/runs/${bad.id}`)).waivers).toMatchObject([
      { rule: 'in_credit', reason: 'Month end' },
    ]);
  });

  it('leads from the alert of an inner run to the outer run, and repairs that', async () => {
    const pager = await startReceiver();
    const jobs = {
      inner: { tasks: tasksOf('ingest > validate'), alerts: [{ events: ['validation_failed'], to: ['oncall'] }] },
      nightly: { tasks: { check: { job: 'inner' }, publish: { pipeline: 'publish', depends_on: ['check'] } } },
    };
    await world.deploy(medallion({ jobs, extra: { destinations: { oncall: { webhook: pager.url } } } }));
    world.deliver('bad', [[1, -1]]);
    const outer = await world.api.run('nightly');
    await eventually(() => expect(pager.requests).toHaveLength(1));
    const alert = pager.requests[0]!.json;
    expect(alert).toMatchObject({
      run_id: taskOf(outer, 'check').child_run_id,
      outer_run: { id: outer.id, job: 'nightly', task: 'check' },
      repair_command: `tidegate repair ${outer.id}`,
    });

    const page = await open(alert.url);
    expect(await page.getByRole('link', { name: 'a run of nightly' }).getAttribute('href')).toBe(
      `/runs/${outer.id}?task=check`,
    );
    await click(page, 'Waive…');
    await shown(page, 'This repairs the run of nightly');
    await page.getByLabel('Are accepted').check();
    await page.getByLabel('Reason').fill('Agreed');
    await click(page, 'Waive and run 2 tasks again');
    await page.waitForURL(`**/runs/${outer.id}`);
    await shown(page, 'waived in_credit, and its rows were accepted: Agreed');
    expect(outcomes(await world.api.finished(outer))).toEqual({ check: 'SUCCESS', publish: 'SUCCESS' });
  });

  it("names the zone of a job's next run", async () => {
    const job = { schedule: { cron: '0 2 * * *', timezone: 'UTC' }, tasks: { idle: { command: nodeCommand('') } } };
    await world.deploy({ pipelines: {}, jobs: { job } });
    const page = await open('/', { timezoneId: 'Asia/Tokyo' });
    await shown(page, '11:00 GMT+9');
    await click(page, 'job', 'link');
    expect(await page.getByText(/· next /).innerText()).toContain('11:00 GMT+9');
  });
});
