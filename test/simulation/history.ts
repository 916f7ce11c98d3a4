import { followAdvice } from './advice.js';
import { Violation } from './model/row.js';
import { generateProject } from './project/project.generator.js';
import { GATES, parentsOf, type Project } from './project/project.js';
import { Random } from './random.js';
import { Simulation } from './simulation.js';
import type { Stage } from './stage.js';
import type { StepKind } from './step.js';

import upkeep from './steps/upkeep.js';
import verify from './steps/verify.js';

const STEP_KINDS = Object.values(import.meta.glob<StepKind>('./steps/*.ts', { eager: true, import: 'default' }));
const STEPS_IN_A_HISTORY = 45;

/** A step has a seed of its own, so that it makes the same choices whichever steps before it are taken out. */
interface Step {
  kind: StepKind;
  seed: string;
}

export interface History {
  seed: number;
  project: Project;
  steps: Step[];
}

export interface Outcome {
  /** The actions that were taken and checked. One step can take several, or none. */
  actions: number;
  /** How many of the history's steps were begun. */
  stepsPlayed: number;
  log: string[];
  violation?: Violation;
}

export function generateHistory(seed: number): History {
  const random = new Random(String(seed));
  const project = generateProject(random);
  const steps = Array.from({ length: STEPS_IN_A_HISTORY }, (_, index) => ({
    kind: random.weighted(STEP_KINDS),
    seed: `${seed} ${index}`,
  }));
  return { seed, project, steps };
}

/** Every history starts with a run, and ends by following the product's advice to a green one, and checking the lake. */
export async function play(stage: Stage, { seed, project, steps }: History): Promise<Outcome> {
  const simulation = new Simulation(stage, project);
  let violation: Violation | undefined;
  let stepsPlayed = 0;
  try {
    if (await simulation.start()) {
      await simulation.run('nightly');
      for (const step of steps) {
        stepsPlayed++;
        await step.kind.play(simulation, new Random(step.seed));
      }
      await simulation.run('nightly');
      await followAdvice(simulation, new Random(`${seed} end`));
      if (simulation.erasures.length > 0) await upkeep.play(simulation, new Random(`${seed} upkeep`));
      await verify.play(simulation, new Random(`${seed} verify`));
    }
  } catch (error) {
    violation = error instanceof Violation ? error : new Violation('crash', (error as Error).stack ?? '');
  }
  await stage.reset();
  return { actions: simulation.actions, stepsPlayed, log: simulation.log, violation };
}

/** Takes steps and datasets out of a failing history, for as long as it still fails in the same way, in so many tries. */
export async function shrink(stage: Stage, history: History, failure: Outcome, tries: number): Promise<Outcome> {
  let triesLeft = tries;
  let smallest = { history: { ...history, steps: history.steps.slice(0, failure.stepsPlayed) }, outcome: failure };
  const keepIfFailing = async (candidate: History) => {
    if (triesLeft-- <= 0) return;
    const outcome = await play(stage, candidate);
    if (outcome.violation?.kind !== failure.violation?.kind) return;
    smallest = { history: candidate, outcome };
  };

  for (let size = Math.ceil(failure.stepsPlayed / 2); size >= 1; size = size > 1 ? Math.ceil(size / 2) : 0) {
    for (let end = smallest.history.steps.length; end > 0; end -= size) {
      const start = Math.max(end - size, 0);
      await keepIfFailing({ ...smallest.history, steps: smallest.history.steps.toSpliced(start, end - start) });
    }
  }
  for (const dataset of history.project.datasets.toReversed()) {
    const { project } = smallest.history;
    const others = project.datasets.filter((other) => other !== dataset);
    const isRead = others.some((other) => parentsOf(project, other).includes(dataset));
    const isNeeded = dataset.pipeline !== GATES[1] && !others.some(({ pipeline }) => pipeline === dataset.pipeline);
    if (!isRead && !isNeeded) await keepIfFailing({ ...smallest.history, project: { ...project, datasets: others } });
  }
  return smallest.outcome;
}

export function describeFailure(seed: number, { log, violation }: Outcome): string {
  return [
    `Seed ${seed}: ${violation?.message}`,
    '',
    ...log,
    '',
    `To play it again: SEEDS=${seed} npm run simulate`,
  ].join('\n');
}
