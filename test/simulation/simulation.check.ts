import { DeployGuard, ReadGuard } from '@tidegate/pipelines';
import { afterAll, afterEach, beforeAll, describe, expect, test, vi } from 'vitest';
import { BatchRunner } from '../../libs/pipelines/src/batch.runner.js';
import { FitnessChecker } from '../../libs/pipelines/src/fitness/fitness.checker.js';
import { hasServers } from '../support/project.folder.js';
import { describeFailure, generateHistory, play, shrink } from './history.js';
import { Stage } from './stage.js';

const { SEEDS, SHRINK_SECONDS = '180' } = process.env;

/** `SEEDS` is a list of seeds and ranges, such as `7,100-200`. */
function seedsOf(text: string): number[] {
  return text.split(',').flatMap((part) => {
    const [first = 0, last = first] = part.split('-').map(Number);
    return Array.from({ length: last - first + 1 }, (_, index) => first + index);
  });
}

/** Each switches off the product's code for one rule. Its seeds are tried in turn, and the first is known to find a leak. */
const GATE_RULES = [
  {
    rule: 'a rejection stands until it is answered',
    seeds: '6-200',
    switchOff: () => vi.spyOn(BatchRunner.prototype, 'rejectionsToAnswer').mockResolvedValue([]),
  },
  {
    rule: 'a pass vouches only for what agrees with what it judged',
    seeds: '12-200',
    switchOff: () => vi.spyOn(FitnessChecker.prototype, 'requireFit').mockResolvedValue(),
  },
  {
    rule: 'names are compared by what they resolve to',
    seeds: '1-200',
    switchOff: () => {
      vi.spyOn(DeployGuard.prototype, 'checkPaths').mockResolvedValue([]);
      vi.spyOn(ReadGuard.prototype as any, 'refuseUngated').mockResolvedValue(undefined);
    },
  },
];

describe.skipIf(!hasServers)('the simulation', () => {
  const stage = new Stage();
  let actions = 0;
  beforeAll(() => stage.open());
  afterEach(() => void vi.restoreAllMocks());
  afterAll(() => stage.close());

  test.each(seedsOf(SEEDS ?? '1-25'))('finds no broken promise with seed %i', async (seed) => {
    const history = generateHistory(seed);
    const outcome = await play(stage, history);
    actions += outcome.actions;
    console.log(`Seed ${seed}: ${outcome.actions} steps, and ${actions} so far.`);
    const smallest = outcome.violation && (await shrink(stage, history, outcome, Number(SHRINK_SECONDS)));
    if (smallest) console.log(describeFailure(seed, smallest));
    expect(smallest?.violation?.message).toBeUndefined();
  });

  test.skipIf(SEEDS).each(GATE_RULES)('finds a leak without the rule that $rule', async ({ seeds, switchOff }) => {
    switchOff();
    let leak: string | undefined;
    for (const seed of seedsOf(seeds)) {
      const { violation } = await play(stage, generateHistory(seed));
      if (violation?.kind !== 'leak') continue;
      leak = `Seed ${seed}: ${violation.message}`;
      break;
    }
    console.log(leak);
    expect(leak).toContain('leak');
  });
});
