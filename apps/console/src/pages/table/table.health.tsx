import { SimpleGrid } from '@mantine/core';
import { api, LIVE, named } from '../../api/client';
import { BandKey, Chart, type Point } from '../../components/chart';
import { Quiet, Section } from '../../components/layout';
import { Loaded } from '../../components/states';
import { compact, day, duration } from '../../format';

function Measure({
  title,
  about,
  points,
  format,
}: {
  title: string;
  about: string;
  points: Point[];
  format: (value: number) => string;
}) {
  const hasBand = points.some(({ band }) => band);
  return (
    <Section title={title} aside={hasBand ? <BandKey /> : <Quiet>Learning what to expect</Quiet>}>
      {points.length > 1 && <Chart title={about} points={points} format={format} />}
      <Quiet>{points.length > 1 ? about : 'A trend needs updates on two days.'}</Quiet>
    </Section>
  );
}

export function TableHealth({ table }: { table: string }) {
  return (
    <Loaded query={api.useQuery('get', '/api/v1/tables/{name}/days', named(table), LIVE)}>
      {({ items }) => (
        <SimpleGrid cols={{ base: 1, sm: 2 }}>
          <Measure
            title="Volume"
            about="Rows by day."
            format={compact}
            points={items
              .filter(({ is_overdue }) => !is_overdue)
              .map(({ at, rows, expected_min: min, expected_max: max }) => ({
                ...{ label: day(at), value: rows, flag: rows < (min ?? rows) ? 'Too few' : undefined },
                band: min === null || max === null ? null : [min, max],
              }))}
          />
          <Measure
            title="Freshness"
            about="The time since the update before."
            format={(hours) => (hours === 0 ? '0' : duration(hours * 3_600_000))}
            points={items.map(({ at, hours, late_after_hours: latest, is_late, is_overdue }) => ({
              label: is_overdue ? 'Now' : day(at),
              value: hours,
              flag: is_late ? 'Late' : undefined,
              band: latest === null ? null : [0, latest],
            }))}
          />
        </SimpleGrid>
      )}
    </Loaded>
  );
}
