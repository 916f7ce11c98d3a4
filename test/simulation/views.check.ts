import { describe, expect, test } from 'vitest';
import { hasServers, isShortRun } from '../support/project.folder.js';
import { useWorld } from '../support/world.js';
import { seedsOf } from './random.js';
import { ViewHistory } from './views/view.history.js';

describe.skipIf(!hasServers)('the simulation of views', () => {
  const world = useWorld('servers');

  test.each(seedsOf(process.env.SEEDS ?? (isShortRun ? '1' : '1-4')))(
    'finds no shortcut that changes anything with seed %i',
    async (seed) => {
      const history = new ViewHistory(world, seed, 20);
      await history.play(7);
      console.log(`Seed ${seed}: ${JSON.stringify(history.techniques)}`);
      expect(Object.keys(history.techniques).length).toBeGreaterThan(1);
    },
  );
});
