import { DEFAULT_NAMESPACE, type Place, shortName, TidegateError } from '@tidegate/core';
import { connectionOf, type Input, inputName, type SystemInput } from '@tidegate/definitions';
import { type Grant, includesRole, type Role } from './identity.js';
import { matchesTable } from './table.pattern.js';

/** Decides which rows a caller may see. Every way to a row asks this class, and nothing else looks at a grant's limits. */
export class RowAccess {
  constructor(private readonly grant: Grant) {}

  /** Whether the caller has `tables` or `passed_only`. */
  get isLimited(): boolean {
    return this.grant.tables !== null || this.grant.passed_only;
  }

  /** Whether each of the caller's queries is a passed read. */
  get isPassedOnly(): boolean {
    return this.grant.passed_only;
  }

  /** Whether the caller may see values that could be of any table, as in an error's message or a command's output. */
  get seesEverything(): boolean {
    return this.grant.read_rows && !this.isLimited;
  }

  /** Whether the caller may see a table's rows that have not passed: samples of offending rows, and the edits of operations. */
  seesUnpassedRowsOf(table: string): boolean {
    return this.grant.read_rows && !this.grant.passed_only && this.isGranted(table);
  }

  /** Throws for a limited caller. `what` names something that no limit can be applied to. */
  requireUnlimited(what: string, at?: Place): void {
    if (this.isLimited) throw forbidden(`${what} can reach rows beyond your limit (${this.describeLimit()}).`, at);
  }

  /** Throws unless the caller's tables take in this table or view. */
  requireName(name: string, at?: Place): void {
    if (!this.isGranted(name))
      throw forbidden(`${shortName(name)} is beyond your limit (${this.describeLimit()}).`, at);
  }

  /** Throws unless the caller's limits allow work on a table as it is now, with its quarantine. */
  requireRightToUnpassed(table: string, at?: Place): void {
    this.requireName(table, at);
    if (this.isPassedOnly)
      throw forbidden(`This reaches rows of ${shortName(table)} that have not passed, and you see only what has.`, at);
  }

  /**
   * Throws where a query may not read this input. A view that the caller may read gives its own inputs too, as far as they
   * have passed. The names of tables and views are for `requireName` to check.
   */
  requireInput(input: Input, { isThroughView }: { isThroughView: boolean }): void {
    const { at } = input;
    // A connection reaches all that its user can, and not only what pipelines have brought in.
    if (connectionOf(input) !== undefined) this.requireRole('admin', input);
    if (input.kind === 'system') this.requireSystemTable(input, isThroughView);
    else if (input.kind !== 'table' && (this.isPassedOnly || !isThroughView))
      this.requireUnlimited(`A source such as ${inputName(input)}`, at);
    else if (input.kind === 'table' && input.quarantine && this.isPassedOnly)
      this.requireRightToUnpassed(input.table, at);
  }

  private requireSystemTable(input: SystemInput, isThroughView: boolean): void {
    // The audit log has the edits of every table. No other system table quotes a row.
    if (input.name === 'audit') {
      this.requireRole('operator', input);
      this.requireUnlimited(inputName(input), input.at);
    }
    if (!isThroughView) this.requireName(`${DEFAULT_NAMESPACE.catalog}.${inputName(input)}`, input.at);
  }

  private requireRole(role: Role, input: Input): void {
    if (includesRole(this.grant.role, role)) return;
    throw new TidegateError('forbidden', `${inputName(input)} needs the role ${role}.`, { at: input.at });
  }

  private isGranted(name: string): boolean {
    return this.grant.tables?.some((pattern) => matchesTable(pattern, name)) ?? true;
  }

  private describeLimit(): string {
    const { tables, passed_only } = this.grant;
    if (!tables) return 'only what has passed';
    return `${passed_only ? 'only what has passed, of' : 'only'} ${tables.join(', ')}`;
  }
}

function forbidden(problem: string, at: Place | undefined): TidegateError {
  return new TidegateError('forbidden', `${problem} Ask an admin for wider rights.`, { at });
}
