import { Refusal } from './http.sender.js';
import type { RecipientAnswer } from './mail.sender.js';

/** How far a mail has come with its recipients, over all its tries. Other kinds of destination have none. */
export interface Progress {
  reached: string[];
  /** Those that the mail server refused for good. */
  refusals: { recipient: string; reply: string }[];
}

/** Where a delivery stands after a try. */
export interface Outcome extends Progress {
  /** Unset once the alert has reached everyone. */
  error: string | undefined;
  /** Whether another try could reach more. */
  canRetry: boolean;
  /** The receiver's `Retry-After` header. */
  retryAfter?: string | undefined;
}

export function outcomeOfError({ reached, refusals }: Progress, error: unknown, message: string): Outcome {
  const refusal = error instanceof Refusal ? error : undefined;
  return { reached, refusals, error: message, canRetry: !refusal?.isFinal, retryAfter: refusal?.retryAfter };
}

export function outcomeOfAnswers(before: Progress, answers: readonly RecipientAnswer[]): Outcome {
  const reached = [...before.reached];
  const refusals = [...before.refusals];
  const deferrals: Progress['refusals'] = [];
  for (const answer of answers) {
    if (answer.outcome === 'accepted') reached.push(answer.recipient);
    else if (answer.outcome === 'refused') refusals.push({ recipient: answer.recipient, reply: answer.reply });
    else deferrals.push(answer);
  }

  const sentences = [
    ...refusals.map(({ recipient, reply }) => `The mail server refused ${recipient} for good (${reply}).`),
    ...deferrals.map(({ recipient, reply }) => `The mail server refused ${recipient} for now (${reply}).`),
  ];
  if (sentences.length > 0 && reached.length > 0) sentences.push('The other recipients have it.');
  return { reached, refusals, error: sentences.join(' ') || undefined, canRetry: deferrals.length > 0 };
}
