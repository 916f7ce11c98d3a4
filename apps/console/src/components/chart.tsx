import { Group, Text } from '@mantine/core';
import {
  Area,
  Bar,
  CartesianGrid,
  ComposedChart,
  Line,
  ReferenceLine,
  ResponsiveContainer,
  Tooltip,
  XAxis,
  YAxis,
} from 'recharts';

export interface Point {
  label: string;
  value: number | null;
  /** The range that was expected. */
  band?: [number, number] | null;
  /** Drawn with a cross, and named in the tooltip. */
  flag?: string;
}

interface Props {
  title: string;
  points: readonly Point[];
  format: (value: number) => string;
  kind?: 'line' | 'bars';
  limits?: readonly { value: number; label: string; tone: 'warn' | 'bad' }[];
  domain?: [number, number];
  height?: number;
}

const TICKS = { fontSize: 11, fill: 'var(--quiet)' };

/** Round numbers from 0 to just above the greatest value. */
function ticksOf(points: readonly Point[]): number[] {
  const most = Math.max(...points.flatMap(({ value, band }) => [value ?? 0, band?.[1] ?? 0])) || 1;
  const unit = 10 ** Math.floor(Math.log10(most / 4));
  const step = unit * ([1, 2, 5].find((each) => 4 * each * unit >= most) ?? 10);
  return Array.from({ length: Math.ceil(most / step) + 1 }, (_, index) => index * step);
}

function Mark({ cx = 0, cy, payload, onBar }: { cx?: number; cy?: number; payload?: Point; onBar: boolean }) {
  if (typeof cy !== 'number' || (onBar && !payload?.flag)) return null;
  if (!payload?.flag) return <circle cx={cx} cy={cy} r={2} fill="var(--accent)" />;
  return (
    <path
      role="img"
      aria-label={`${payload.label}: ${payload.flag}`}
      d={`M${cx - 4} ${cy - (onBar ? 13 : 4)}l8 8m0-8l-8 8`}
      stroke="var(--bad)"
      strokeWidth={2.4}
      strokeLinecap="round"
    />
  );
}

export function Chart({ title, points, format, kind = 'line', limits = [], domain, height = 170 }: Props) {
  const ticks = domain ? [domain[0], (domain[0] + domain[1]) / 2, domain[1]] : ticksOf(points);
  const tip = (label: unknown) => {
    const point = points[Number(label)];
    if (!point || point.value === null) return null;
    return (
      <div className="card" style={{ padding: '6px 10px' }}>
        <Text size="xs" c="dimmed">
          {point.label}
        </Text>
        <Text size="sm" fw={600}>
          {format(point.value)} {point.flag && `· ${point.flag}`}
        </Text>
        {point.band && <Text size="xs">Expected {point.band.map(format).join(' to ')}</Text>}
      </div>
    );
  };
  return (
    <ResponsiveContainer height={height} initialDimension={{ width: 320, height }}>
      <ComposedChart
        aria-label={title}
        data={points.map((point, index) => ({ ...point, index }))}
        margin={{ top: 10, right: 14, bottom: 0, left: 0 }}
      >
        <CartesianGrid vertical={false} stroke="var(--line)" />
        <XAxis
          dataKey="index"
          tickFormatter={(index: number) => points[index]?.label ?? ''}
          tick={TICKS}
          tickLine={false}
          stroke="var(--line)"
          minTickGap={36}
          height={22}
        />
        <YAxis
          tickFormatter={format}
          tick={TICKS}
          tickLine={false}
          axisLine={false}
          width={56}
          ticks={ticks}
          domain={[ticks[0] ?? 0, ticks.at(-1) ?? 1]}
        />
        <Tooltip content={({ label }) => tip(label)} isAnimationActive={false} cursor={{ stroke: 'var(--quiet)' }} />
        <Area
          dataKey="band"
          type="step"
          stroke="none"
          fill="var(--accent)"
          fillOpacity={0.15}
          activeDot={false}
          isAnimationActive={false}
        />
        {limits.map(({ value, label, tone }) => (
          <ReferenceLine
            key={label}
            y={value}
            stroke={`var(--${tone})`}
            strokeDasharray={tone === 'bad' ? '6 3' : '2 3'}
            label={{ value: label, position: 'insideBottomLeft', fontSize: 11, fill: `var(--${tone})` }}
          />
        ))}
        {kind === 'bars' && (
          <Bar
            dataKey="value"
            fill="var(--accent)"
            fillOpacity={0.75}
            radius={[3, 3, 0, 0]}
            maxBarSize={22}
            isAnimationActive={false}
          />
        )}
        <Line
          dataKey="value"
          stroke={kind === 'bars' ? 'none' : 'var(--accent)'}
          strokeWidth={1.8}
          dot={<Mark onBar={kind === 'bars'} />}
          activeDot={false}
          isAnimationActive={false}
        />
      </ComposedChart>
    </ResponsiveContainer>
  );
}

export function BandKey() {
  return (
    <Group gap={6}>
      <span style={{ width: 14, height: 10, borderRadius: 2, background: 'var(--accent)', opacity: 0.2 }} />
      <Text size="xs" c="dimmed">
        Expected
      </Text>
    </Group>
  );
}
