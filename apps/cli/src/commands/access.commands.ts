import type { Identity } from '@tidegate/access';
import { DURATION, toMilliseconds } from '@tidegate/core';
import type { Page } from '@tidegate/database';
import type { AuditEntry } from '@tidegate/events';
import type { Served } from '../../../api/src/http/common.schemas.js';
import type { Context } from '../context.js';
import { describeRowRights, formatRowRights } from '../output/grant.formatter.js';
import { formatTable } from '../output/table.formatter.js';
import { formatTime, printable } from '../output/text.js';

interface TokenView extends Identity {
  expires_at: string | null;
  created_at: string;
  revoked_at: string | null;
}

interface TokenFlags {
  role: string;
  readRows?: boolean;
  table?: string[];
  passedOnly?: boolean;
  /** A time, a date, or a duration from now. */
  expires?: string;
}

export async function listTokens(context: Context): Promise<void> {
  const tokens = await context.connect().call<Page<TokenView>>('GET', ['tokens']);
  context.print(tokens, ({ items }) => {
    const rows = items.map((token) => [
      token.name,
      token.role,
      formatRowRights(token),
      formatTime(token.created_at),
      formatTime(token.expires_at),
      formatTime(token.revoked_at),
    ]);
    return rows.length > 0
      ? formatTable(['token', 'role', 'reads rows', 'made (UTC)', 'expires', 'revoked'], rows).join('\n')
      : 'There are no tokens besides the admin token.';
  });
}

export async function createToken(context: Context, name: string, flags: TokenFlags): Promise<void> {
  const { role, readRows, table, passedOnly, expires } = flags;
  const isDuration = expires !== undefined && DURATION.test(expires);
  const expires_at = isDuration ? new Date(Date.now() + toMilliseconds(expires)).toISOString() : expires;
  const tables = table?.flatMap((names) => names.split(/\s*,\s*/));
  const body = { name, role, read_rows: readRows, tables, passed_only: passedOnly, expires_at, ...context.why };
  const made = await context.connect().call<TokenView & { token: string }>('POST', ['tokens'], { body, once: true });
  const expiry = made.expires_at ? ` It expires at ${formatTime(made.expires_at)} UTC.` : '';
  context.say(`The ${made.role} token ${name} ${describeRowRights(made)}.${expiry} It is not shown again.`);
  context.print(made, ({ token }) => token);
}

export async function revokeToken(context: Context, name: string): Promise<void> {
  const answer = await context.connect().call('DELETE', ['tokens', name], { query: context.why, once: true });
  context.print(answer, () => `The token ${name} is revoked.`);
}

export async function listAudit(context: Context, query: { limit: number }): Promise<void> {
  const entries = await context.connect().call<Page<Served<AuditEntry>>>('GET', ['audit'], { query });
  context.print(entries, ({ items }) => {
    const rows = items.map(({ at, actor, action, subject, reason }) =>
      [formatTime(at), actor, action, subject, reason ?? ''].map(printable),
    );
    return formatTable(['when (UTC)', 'who', 'did', 'to', 'why'], rows).join('\n');
  });
}
