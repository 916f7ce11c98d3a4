import type { Run, Schemas } from '../../api/client';
import { Notice } from '../../components/states';
import { listed, shortName } from '../../format';

/** The waivers that a run's repairs gave, and those of other runs that its flows or inputs rest on. */
export function RunWaivers({ run }: { run: Run }) {
  const used = run.tasks.flatMap(({ flows, inputs }) => [...flows, ...inputs].flatMap(({ waivers }) => waivers));
  const sentences = [...run.waivers, ...used].map(
    ({ dataset, rule, rows, by, reason }) =>
      `In ${shortName(dataset)}, ${by} waived ${rule}, and its rows were ${rows === 'accept' ? 'accepted' : 'quarantined'}: ${reason}`,
  );
  return [...new Set(sentences)].map((sentence) => (
    <Notice key={sentence} tone="warn">
      {sentence}
    </Notice>
  ));
}

interface Props {
  run: Run;
  job: Schemas['JobGraph'] | undefined;
  /** The tasks that the repair will run. */
  planned: string[];
  /** The datasets whose rules are waived. */
  datasets: string[];
  rows: Schemas['Waiver']['rows'];
}

/** Says what a waiver lets through, before it is given. */
export function WaiverConsequence({ run, job, planned, datasets, rows }: Props) {
  const heldBack = run.tasks.filter(({ key, state }) => state === 'UPSTREAM_FAILED' && planned.includes(key));
  const tasks = job?.tasks.filter(({ key }) => heldBack.some((task) => task.key === key)) ?? [];
  const outputs = new Set(tasks.flatMap((task) => task.outputs.map(({ name }) => shortName(name))));
  const waived = listed([...new Set(datasets)].map(shortName));
  return (
    <Notice tone="warn">
      A waiver mends nothing. <b>{outputs.size > 0 ? listed([...outputs]) : 'Whatever comes after this check'}</b> will
      be built from data that failed the check, and that may be incomplete or wrong.{' '}
      {rows === 'accept'
        ? `The offending rows go into ${waived}.`
        : `The offending rows will be missing from ${waived}.`}
    </Notice>
  );
}
