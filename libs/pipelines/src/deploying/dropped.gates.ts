import type { Rename } from '@tidegate/core';
import type { Dataset, Definitions, Pipeline } from '@tidegate/definitions';
import { canFail } from '@tidegate/sql';

/** A table, view or export that a change takes out from behind some gates. */
export interface DroppedGates {
  /** A dataset's full name, or an export's. */
  subject: string;
  /** The pipeline that the subject belonged to before the change. */
  pipeline: string;
  gates: string[];
}

/** By name, each table, view and export, with the pipeline whose gates it is behind. */
function subjectsOf({ pipelines, datasets, views }: Definitions): Map<string, Pipeline | undefined> {
  const subjects = new Map<string, Pipeline | undefined>();
  for (const { table, pipeline } of datasets.values()) subjects.set(table, pipelines.get(pipeline));
  for (const [name, { inputs }] of views) {
    const pipeline = inputs[0]?.views?.at(-1)?.pipeline;
    subjects.set(name, pipeline === undefined ? undefined : pipelines.get(pipeline));
  }
  for (const pipeline of pipelines.values())
    if (pipeline.exported ?? pipeline.commandInputs) subjects.set(pipeline.name, pipeline);
  return subjects;
}

const hasRuleThatCanFail = ({ expectations }: Dataset) => expectations.some(canFail);

/**
 * Finds what a change takes out from behind a gate. A gate is known by its rules, so it may be renamed, or its datasets
 * moved, as long as its readers stay behind them. To edit a gate's rules so that they can't fail drops no gate.
 */
export function findDroppedGates(before: Definitions, after: Definitions, renames: readonly Rename[]): DroppedGates[] {
  const subjectsAfter = subjectsOf(after);
  const dropped: DroppedGates[] = [];
  for (const [subject, oldPipeline] of subjectsOf(before)) {
    const newPipeline = subjectsAfter.get(renames.find(({ from }) => from === subject)?.to ?? subject);
    if (!oldPipeline || !newPipeline) continue;
    const protectors = new Set([newPipeline.name, ...newPipeline.behind]);
    const hasNewGate = [...newPipeline.behind].some((gate) => !oldPipeline.behind.has(gate));

    const isDropped = (gate: string) => {
      const judging = datasetsThatStillJudge(gate, before, after);
      if (judging.length > 0) return judging.some(({ pipeline }) => !protectors.has(pipeline));
      const sameName = after.pipelines.get(gate);
      if (sameName) return sameName.isGate && !protectors.has(gate);
      // Nothing is left of the gate. A new gate in front of the subject is taken to be the old one, renamed.
      return !hasNewGate;
    };
    const gates = [...oldPipeline.behind].filter(isDropped);
    if (gates.length > 0) dropped.push({ subject, pipeline: oldPipeline.name, gates });
  }
  return dropped;
}

/** The datasets that could fail the gate before the change and that can still fail, as they are after the change. */
function datasetsThatStillJudge(gate: string, before: Definitions, after: Definitions): Dataset[] {
  const datasets = before.pipelines.get(gate)?.datasets ?? [];
  return datasets
    .filter(hasRuleThatCanFail)
    .flatMap(({ table }) => after.datasets.get(table) ?? [])
    .filter(hasRuleThatCanFail);
}
