import {
  Ban,
  Check,
  CircleDashed,
  Clock,
  Hand,
  Hourglass,
  LoaderCircle,
  type LucideIcon,
  Minus,
  Pause,
  RotateCw,
  ShieldCheck,
  Signature,
  Sprout,
  TimerOff,
  TriangleAlert,
  Wrench,
  X,
} from 'lucide-react';
import { Link } from 'wouter';
import { words } from '../format';

export type Tone = 'good' | 'bad' | 'warn' | 'busy' | 'accent' | 'quiet';

/** Each state has a word and a shape of its own, as well as a colour. */
const STATES: Record<string, [Tone, LucideIcon, string?]> = {
  SUCCESS: ['good', Check, 'Succeeded'],
  repaired: ['good', Wrench],
  FAILED: ['bad', X],
  TIMED_OUT: ['bad', TimerOff],
  RUNNING: ['busy', LoaderCircle],
  RETRYING: ['warn', RotateCw],
  QUEUED: ['busy', Clock],
  BLOCKED: ['quiet', Hourglass, 'Waiting'],
  UPSTREAM_FAILED: ['warn', Hand, 'Held back'],
  CANCELED: ['quiet', Ban],
  SKIPPED: ['quiet', Minus],
  EXCLUDED: ['quiet', Minus],
  DELIVERED: ['good', Check],
  DISMISSED: ['quiet', Ban],
  PENDING: ['warn', Clock],
  passed: ['good', Check],
  violated: ['quiet', TriangleAlert, 'Tolerated'],
  warning: ['warn', TriangleAlert, 'Warned'],
  failed: ['bad', X],
  waived: ['warn', Signature],
  not_evaluated: ['quiet', CircleDashed],
  healthy: ['good', Check],
  learning: ['quiet', Sprout],
  late: ['bad', Clock],
  incomplete: ['bad', TriangleAlert],
  paused: ['warn', Pause],
  stale: ['bad', TriangleAlert],
  open: ['warn', Hourglass],
  done: ['good', Check],
  gate: ['accent', ShieldCheck],
};

export const runState = ({ state, repairs }: { state: string; repairs: number }) =>
  state === 'SUCCESS' && repairs > 0 ? 'repaired' : state;

export function lookOf(state: string) {
  const [tone, Icon, label = words(state)] = STATES[state] ?? ['quiet', CircleDashed];
  return {
    tone,
    label,
    icon: <Icon size={14} strokeWidth={2.4} className={state === 'RUNNING' ? 'spins' : undefined} />,
  };
}

export function Status({ state, pill, label: own }: { state: string; pill?: boolean; label?: string }) {
  const { tone, icon, label } = lookOf(state);
  return (
    <span className="status" data-tone={tone} data-pill={pill}>
      {icon}
      {own ?? label}
    </span>
  );
}

/** A state as one small square. With `isSkipped`, Tab passes over it, as it must in a grid of thousands. */
export function StatusCell({
  state,
  href,
  about,
  isSkipped,
}: {
  state: string;
  /** Without it, the square is no link. */
  href: string | undefined;
  about: string;
  isSkipped?: boolean;
}) {
  const { tone, icon, label } = lookOf(state);
  if (href === undefined)
    return (
      <span className="cell" data-tone={tone} role="img" aria-label={`${about}: ${label}`}>
        {icon}
      </span>
    );
  return (
    <Link
      href={href}
      className="cell"
      data-tone={tone}
      title={`${about}: ${label}`}
      tabIndex={isSkipped ? -1 : undefined}
    >
      {icon}
    </Link>
  );
}
