import { expect } from 'vitest';
import { outcomes } from './api.js';
import { medallion } from './projects.js';
import type { World } from './world.js';

/** Row 1 is published, and row 2 has failed validation. */
export async function goodNightThenBad(world: World, spec = medallion()) {
  await world.deploy(spec);
  world.deliver('monday', [[1, 10]]);
  const good = await world.api.runGreen('nightly');
  world.deliver('tuesday', [[2, -100]]);
  const bad = await world.api.run('nightly');
  expect(outcomes(bad)).toMatchObject({ validate: 'validation_failed', publish: 'UPSTREAM_FAILED' });
  return { good, bad };
}
