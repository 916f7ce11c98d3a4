import type { Schemas } from '../../../api/client';
import { List } from '../../../components/lists';
import { counted, shortName } from '../../../format';

type Effect = Schemas['DownstreamEffects'][number];

function describe({ effect, rows }: Effect): string {
  if (effect === 'recomputed') return 'Is computed again';
  if (effect === 'needs_backfill') return 'Names the dates that need a backfill, if any do';
  if (effect === 'keeps_rows') return 'Keeps what it joined or copied, until it is rewound or refreshed in full';
  return rows ? `Takes out ${counted(rows, 'row')}, and reads what is new` : 'Follows';
}

export function DownstreamEffects({ effects }: { effects: Effect[] }) {
  if (effects.length === 0) return null;
  return (
    <List
      label="Tables downstream"
      items={effects}
      columns={[
        { title: 'Downstream', cell: ({ table }) => shortName(table) },
        { title: 'At its next run', kind: 'prose', cell: describe },
      ]}
    />
  );
}
