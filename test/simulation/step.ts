import type { Random } from './random.js';
import type { Simulation } from './simulation.js';

/** One kind of thing that can happen in a history. Each file in `steps/` has one as its default export. */
export interface StepKind {
  /** How often it happens, compared with the others. */
  weight: number;
  /** Picks what to act on from the simulation as it is, and does nothing where there is nothing to pick. */
  play(simulation: Simulation, random: Random): Promise<unknown>;
}

export const step = (weight: number, play: StepKind['play']): StepKind => ({ weight, play });
