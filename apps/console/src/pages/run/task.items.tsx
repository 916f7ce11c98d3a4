import { Stack } from '@mantine/core';
import type { Schemas } from '../../api/client';
import { Quiet, To } from '../../components/layout';
import { List } from '../../components/lists';
import { Empty } from '../../components/states';
import { Status } from '../../components/status';
import { count, counted } from '../../format';
import { to } from '../../links';

type Item = Schemas['Item'];

const hasSucceeded = ({ state }: Item) => state === 'SUCCESS';
const needsAttention = ({ state }: Item) => state === 'FAILED' || state === 'CANCELED';

/** How far a `for_each` has come, as in "3 of 4 items". */
function progressOf(items: readonly Item[]): string {
  return `${count(items.filter(hasSucceeded).length)} of ${counted(items.length, 'item')}`;
}

/** A task's state in the graph. A `for_each` also says how many of its items have succeeded. */
export function TaskProgress({ state, items }: Pick<Schemas['Task'], 'state' | 'items'>) {
  if (!items) return <Status state={state} />;
  return (
    <>
      <Status state={state} /> {count(items.filter(hasSucceeded).length)}/{count(items.length)}
    </>
  );
}

/** The items of a `for_each`, each with its run. Those that failed come first. */
export function TaskItems({ items }: { items: Item[] }) {
  const [first] = items;
  if (!first) return <Empty title="It had no items" />;
  const ofParameters = Object.keys(first.parameters).map((name) => ({
    title: name,
    kind: 'prose' as const,
    cell: ({ parameters }: Item) => <code>{parameters[name]}</code>,
  }));
  return (
    <Stack gap="xs">
      <Quiet>
        {progressOf(items)} succeeded.{items.some(needsAttention) && ' A repair runs only the others.'}
      </Quiet>
      <List
        label="Items"
        items={[...items.filter(needsAttention), ...items.filter((item) => !needsAttention(item))]}
        columns={[
          ...ofParameters,
          { title: 'State', cell: ({ state }) => (state ? <Status state={state} /> : 'Not started') },
          { title: 'Run', cell: ({ run_id }) => (run_id ? <To href={to.run(run_id)}>{run_id}</To> : '–') },
        ]}
      />
    </Stack>
  );
}
