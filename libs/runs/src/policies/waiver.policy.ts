import { shortName, suggest, TidegateError } from '@tidegate/core';
import { brokenRules, type FlowReport, type Waiver } from '@tidegate/pipelines';

export interface WaiverRequest {
  /** `TABLE.RULE`. */
  rule: string;
  rows: 'accept' | 'quarantine';
}

/** Only a rule that stopped a task's last attempt can be waived, and only for the rows that it stopped. */
export function planWaivers(
  requests: readonly WaiverRequest[],
  lastAttempts: readonly { id: string; task: string; flows: readonly FlowReport[] }[],
  { name: by, reason }: { name: string; reason?: string },
): (Omit<Waiver, 'parameters'> & { task: string })[] {
  if (requests.length === 0) return [];
  if (!reason?.trim())
    throw new TidegateError('invalid_request', 'A waiver needs a reason, which goes on record. Add one.');
  const broken = lastAttempts.flatMap(({ id, task, flows }) =>
    flows.flatMap((flow) =>
      brokenRules(flow).map(({ name, condition }) => ({
        attemptId: id,
        task,
        dataset: flow.dataset,
        rule: name,
        rowsIn: flow.rows_in,
        condition,
      })),
    ),
  );
  return requests.map(({ rule: written, rows }) => {
    const [found, second] = broken.filter(({ dataset, rule }) =>
      `.${dataset}.${rule}`.toLowerCase().endsWith(`.${written.toLowerCase()}`),
    );
    if (found && !second) {
      const { dataset, rule, ...rest } = found;
      return { ...rest, note: { dataset, rule, rows, by, reason } };
    }
    const names = broken.map(({ dataset, rule }) => `${shortName(dataset)}.${rule}`);
    throw new TidegateError(
      'unknown_rule',
      `"${written}" is not one rule that has failed this run. ${suggest(written, names)}`,
    );
  });
}
