import { Checkbox } from '@mantine/core';
import { useMutation } from '@tanstack/react-query';
import { type ReactNode, useState } from 'react';
import { problemOf, refresh } from '../api/client';
import { useIdempotencyHeader } from '../api/idempotency';
import { Dialog, Reason } from './dialog';
import { Notice } from './states';

/** What the dialog adds to its request. */
export interface Sending<Plan> {
  /** The dry run that the user has seen. Undefined where this is the dry run. */
  seen: Plan | undefined;
  common: { dry_run?: boolean; force?: boolean; reason?: string };
  /** For the routes that take a key. */
  header: { 'Idempotency-Key'?: string };
}

interface Props<Plan, Result> {
  title: string;
  /** What the fields say. A dry run counts only while this stays the same. */
  request: object;
  tryOut: (sending: Sending<Plan>) => Promise<Plan>;
  act: (sending: Sending<Plan>) => Promise<Result>;
  /** The button that acts, or undefined where there is nothing to do. */
  verbFor: (plan: Plan) => string | undefined;
  /** What the user must agree to. */
  lossesOf?: (plan: Plan) => string[];
  describe: (plan: Plan) => ReactNode;
  needsReason?: boolean;
  onDone: (result: Result) => void;
  onClose: () => void;
  children?: ReactNode;
}

/** A dialog that acts only after it has shown the dry run of the very same request. */
export function DryRunDialog<Plan, Result>(props: Props<Plan, Result>) {
  const { title, request, tryOut, act, verbFor, lossesOf, describe, needsReason, onDone, onClose, children } = props;
  const headerFor = useIdempotencyHeader();
  const [reason, setReason] = useState('');
  const [isForced, setForced] = useState(false);
  const requestText = JSON.stringify(request);
  const trial = useMutation({
    mutationFn: (_tried: string) => tryOut({ seen: undefined, common: { dry_run: true }, header: {} }),
  });
  const isCurrent = trial.variables === requestText;
  const plan = isCurrent ? trial.data : undefined;
  const action = useMutation({
    mutationFn: () => {
      const common = { force: isForced || undefined, reason: reason.trim() || undefined };
      return act({ seen: plan, common, header: headerFor({ request, plan }) });
    },
    onSuccess: onDone,
    // A refusal calls for a new dry run. Where only the answer may be lost, the same request is sent again.
    onError: (error) => {
      if (problemOf(error).code !== 'unreachable') trial.reset();
    },
    onSettled: refresh,
  });
  const startTrial = () => {
    action.reset();
    setForced(false);
    trial.mutate(requestText);
  };

  const verb = plan && verbFor(plan);
  const losses = (plan && lossesOf?.(plan)) ?? [];
  return (
    <Dialog
      title={title}
      verb={verb ?? 'Dry run'}
      isReady={!verb || losses.length === 0 || isForced}
      action={verb ? action : { isPending: trial.isPending, error: action.error ?? (isCurrent && trial.error) }}
      onSubmit={verb ? () => action.mutate() : startTrial}
      onClose={onClose}
    >
      {children}
      {plan && describe(plan)}
      {losses.map((loss) => (
        <Notice key={loss} tone="warn">
          {loss}
        </Notice>
      ))}
      {losses.length > 0 && (
        <Checkbox
          label="Go ahead all the same"
          checked={isForced}
          onChange={({ target }) => setForced(target.checked)}
        />
      )}
      {verb && <Reason value={reason} onChange={setReason} required={needsReason} />}
    </Dialog>
  );
}
