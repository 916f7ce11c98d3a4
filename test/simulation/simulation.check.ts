import { DeployGuard, ReadGuard } from '@tidegate/pipelines';
import { afterAll, afterEach, beforeAll, describe, expect, test, vi } from 'vitest';
import { BatchRunner } from '../../libs/pipelines/src/batches/batch.runner.js';
import { FitnessChecker } from '../../libs/pipelines/src/fitness/fitness.checker.js';
import { hasServers, isShortRun } from '../support/project.folder.js';
import { describeFailure, generateHistory, play, shrink } from './history.js';
import { seedsOf } from './random.js';
import { Stage } from './stage.js';

const { SEEDS, SHRINK_TRIES = '80' } = process.env;

/** Each switches off the product's code for one rule. Its seeds are tried in turn, and the first is known to find a leak. */
const GATE_RULES = [
  {
    rule: 'a rejection stands until it is answered',
    seeds: '48-200',
    switchOff: () => vi.spyOn(BatchRunner.prototype, 'rejectionsToAnswer').mockResolvedValue([]),
  },
  {
    rule: 'a pass vouches only for what agrees with what it judged',
    seeds: '15-200',
    switchOff: () => vi.spyOn(FitnessChecker.prototype, 'requireFit').mockResolvedValue(),
  },
  {
    rule: 'names are compared by what they resolve to',
    seeds: '18-200',
    switchOff: () => {
      vi.spyOn(DeployGuard.prototype, 'checkPaths').mockResolvedValue([]);
      vi.spyOn(ReadGuard.prototype as any, 'refuseUngated').mockResolvedValue(undefined);
    },
  },
];

/** Steps that the product may refuse, and that the fixed seeds must each get through at least once. */
const CHANGES = [
  '--date',
  'backfill',
  'REPLACE WHERE',
  'correct',
  'rewind',
  'erase',
  'renamed_from',
  'drop ',
  '--cascade',
  '--table',
  'tidegate preview',
  'tidegate diff',
  'Drift:',
  'read_program',
  'FROM SNAPSHOT',
  'delta_log: passed',
  'resume on_change',
  'run twice',
  'repair $RUN_OF_TWICE',
];

function changesAcceptedIn(log: readonly string[]): string[] {
  const done = log.filter((line, index) => !line.startsWith('  #') && !log[index + 1]?.startsWith('  # refused'));
  return done.flatMap((line) => CHANGES.filter((change) => line.includes(change)));
}

describe.skipIf(!hasServers)('the simulation', () => {
  const stage = new Stage();
  let actions = 0;
  const accepted = new Map<string, number>();
  beforeAll(() => stage.open());
  afterEach(() => void vi.restoreAllMocks());
  afterAll(() => stage.close());

  async function findLeak(seeds: string) {
    for (const history of seedsOf(seeds).map(generateHistory)) {
      const outcome = await play(stage, history);
      if (outcome.violation?.kind === 'leak') return { history, outcome };
    }
    throw new Error(`None of the seeds ${seeds} finds a leak`);
  }

  test.each(seedsOf(SEEDS ?? (isShortRun ? '1-10' : '1-20')))('finds no broken promise with seed %i', async (seed) => {
    const history = generateHistory(seed);
    const outcome = await play(stage, history);
    actions += outcome.actions;
    for (const change of changesAcceptedIn(outcome.log)) accepted.set(change, (accepted.get(change) ?? 0) + 1);
    console.log(`Seed ${seed}: ${outcome.actions} steps, and ${actions} so far.`);
    const smallest = outcome.violation && (await shrink(stage, history, outcome, Number(SHRINK_TRIES)));
    if (smallest) console.log(describeFailure(seed, smallest));
    expect(smallest?.violation?.message).toBeUndefined();
  });

  test.skipIf(SEEDS ? !SEEDS.includes('-') : isShortRun)('has had each of these accepted in those histories', () => {
    console.log(Object.fromEntries(accepted));
    expect(CHANGES.filter((change) => !accepted.has(change))).toEqual([]);
  });

  test.skipIf(SEEDS).each(GATE_RULES)('finds a leak without the rule that $rule', async ({ seeds, switchOff }) => {
    switchOff();
    const { history, outcome } = await findLeak(seeds);
    console.log(`Seed ${history.seed}: ${outcome.violation?.message}`);
    expect(outcome.violation?.message).toMatch(/^leak: .* rejected$/);
  });

  test.skipIf(SEEDS)('shrinks a failing history, and prints it as commands', async () => {
    const [{ seeds, switchOff }] = GATE_RULES as [(typeof GATE_RULES)[number]];
    switchOff();
    const { history, outcome } = await findLeak(seeds);
    const smallest = await shrink(stage, history, outcome, 30);
    const printed = describeFailure(history.seed, smallest);
    console.log(printed);
    expect(smallest.actions).toBeLessThan(outcome.actions);
    expect(printed).toMatch(/^Seed \d+: leak: [^]*> in\/\d+.csv\ntidegate run /);
  });
});
