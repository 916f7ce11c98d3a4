import { includesRole, type Role } from '@tidegate/access';
import { connectionOf, type Input } from '@tidegate/definitions';

/** The role that a caller would need to read this input of a query, or undefined if the caller's own role is enough. */
export function missingRoleToRead(input: Input, callerRole: Role): 'admin' | 'operator' | undefined {
  // A connection reaches all that its user can, and not only what pipelines have brought in.
  if (connectionOf(input) !== undefined && callerRole !== 'admin') return 'admin';
  const isAuditLog = input.kind === 'system' && input.name === 'audit';
  return isAuditLog && !mayReadAudit(callerRole) ? 'operator' : undefined;
}

export const mayReadAudit = (role: Role) => includesRole(role, 'operator');
