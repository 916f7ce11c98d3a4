import { invalidSql, syntaxError, unsupported } from '../sql.errors.js';
import { QueryParser } from './query.parser.js';
import { FROM_SNAPSHOT, snapshotItems, withSnapshotClauses } from './snapshot.clauses.js';
import type { Cdc, ColumnChoice, FlowStatement, Predicate, StatementBase } from './statement.ast.js';
import type { TokenCursor } from './token.cursor.js';

const CLAUSES = [
  'KEYS',
  'IGNORE NULL UPDATES',
  'APPLY AS DELETE WHEN',
  'APPLY AS TRUNCATE WHEN',
  'SEQUENCE BY',
  'COLUMNS',
  'STORED AS SCD TYPE',
  'TRACK HISTORY ON',
] as const;

/** The clauses that FROM SNAPSHOT takes. A snapshot has no order of its own, and deletes a key by lacking it. */
const SNAPSHOT_CLAUSES: readonly string[] = ['KEYS', 'COLUMNS', 'STORED AS SCD TYPE', 'TRACK HISTORY ON'];

/** Parses `CREATE FLOW` and `APPLY CHANGES INTO`. */
export class FlowParser {
  constructor(private readonly cursor: TokenCursor) {}

  flow(): Omit<FlowStatement, keyof StatementBase> {
    const { cursor } = this;
    const isNamed = cursor.accept('CREATE FLOW', 'CREATE OR REFRESH FLOW');
    const name = isNamed ? cursor.dottedName('a name for the flow').join('.').toLowerCase() : '';
    const afterName = cursor.at;
    if (cursor.accept('COMMENT')) {
      cursor.string();
      const message = "A flow's COMMENT has no effect: only a table's is stored and shown. Write it after --.";
      cursor.ignored.push({ message, at: afterName });
    }
    if (isNamed) cursor.expect('AS');
    const isCdc = cursor.expect('INSERT', 'AUTO CDC', 'APPLY CHANGES') !== 'INSERT';
    const once = this.into();
    const at = cursor.at;
    const head = { kind: 'flow' as const, name, target: cursor.dottedName('the table to write to'), once, at };
    return { ...head, ...this.source(isCdc, once) };
  }

  /** Parses what follows FLOW inside a CREATE STREAMING TABLE. */
  inlineFlow(target: string[]): Omit<FlowStatement, keyof StatementBase> {
    const { cursor } = this;
    const { at } = cursor;
    const isCdc = !cursor.sees('REPLACE') && cursor.expect('INSERT', 'AUTO CDC') !== 'INSERT';
    const once = cursor.accept('ONCE') !== undefined;
    // Only a flow with a name can run once.
    const name = once ? target.join('.').toLowerCase() : '';
    return { kind: 'flow', name, target, once, at, ...this.source(isCdc, once) };
  }

  private source(isCdc: boolean, once: boolean): Pick<FlowStatement, 'body' | 'cdc' | 'replaceWhere'> {
    const { cursor } = this;
    if (!isCdc) {
      // REPLACE WHERE stands before BY NAME in one spelling, and after it in the other.
      const early = this.replaceWhere(once);
      cursor.expect('BY NAME');
      const replaceWhere = early ?? this.replaceWhere(once);
      return { body: new QueryParser(cursor).parsed(), cdc: undefined, replaceWhere };
    }
    if (this.seesSnapshot()) {
      const { at } = cursor;
      if (once) throw invalidSql(at, 'A flow of snapshots runs each time. Remove ONCE.');
      cursor.expect(FROM_SNAPSHOT);
      return { body: new QueryParser(cursor).snapshot(snapshotItems(at)), cdc: this.cdc(true) };
    }
    cursor.expect('FROM');
    return { body: new QueryParser(cursor).changes(!once), cdc: this.cdc(false) };
  }

  /** Parses INTO, and says whether ONCE stands before or after it. */
  private into(): boolean {
    const { cursor } = this;
    const isOnceFirst = cursor.accept('ONCE') !== undefined;
    if (this.seesSnapshot())
      throw syntaxError(cursor.at, 'Write AUTO CDC INTO the table, and then FROM SNAPSHOT (query).');
    cursor.expect('INTO');
    if (isOnceFirst) return true;
    // A table can be named `once` too. Then BY or FROM follows the word.
    const isTableName = cursor.sees('BY', 1) || cursor.sees('FROM', 1);
    return !isTableName && cursor.accept('ONCE') !== undefined;
  }

  private replaceWhere(once: boolean): Predicate | undefined {
    const { cursor } = this;
    const { at } = cursor;
    if (cursor.sees('REPLACE USING')) {
      const fix = 'Use REPLACE WHERE, or fill the table with AUTO CDC INTO, which replaces rows by key.';
      throw unsupported(at, 'A flow with REPLACE USING', fix);
    }
    if (!cursor.accept('REPLACE WHERE')) return undefined;
    if (once) throw invalidSql(at, 'A flow that runs ONCE has nothing to replace. Remove ONCE, or REPLACE WHERE.');
    return new QueryParser(cursor).predicate();
  }

  /** A table can be named `snapshot` too. Then a clause follows it, or the rest of its name. */
  private seesSnapshot(): boolean {
    const { cursor } = this;
    const isTableName = [...CLAUSES, '.'].some((phrase) => cursor.sees(phrase, 2));
    return cursor.sees(FROM_SNAPSHOT) && !isTableName;
  }

  private cdc(isOfSnapshots: boolean): Cdc {
    const { cursor } = this;
    const cdc: Partial<Cdc> & Pick<Cdc, 'clauses' | 'at'> = { clauses: {}, at: cursor.at };
    for (;;) {
      const at = cursor.at;
      const clause = cursor.accept(...CLAUSES);
      if (!clause) break;
      if (clause in cdc.clauses) throw syntaxError(at, `${clause} is given twice. Remove one.`);
      if (isOfSnapshots && !SNAPSHOT_CLAUSES.includes(clause)) {
        throw invalidSql(
          at,
          `FROM SNAPSHOT takes no ${clause}: it finds the changes by comparing each run's rows with the last. Remove it.`,
        );
      }
      const start = cursor.position;
      Object.assign(cdc, this.clause(clause));
      cdc.clauses[clause] = cursor.normalized(start, cursor.position);
    }
    const { keys, sequence, type = 1 } = cdc;
    if (!keys) throw cursor.unexpected('KEYS');
    if (type === 2 && cdc.truncateWhen) {
      throw invalidSql(cdc.truncateWhen.at, 'A table with history cannot be truncated. Use SCD TYPE 1.');
    }
    if (type === 1 && cdc.tracked) throw invalidSql(cdc.at, 'TRACK HISTORY needs STORED AS SCD TYPE 2.');
    if (isOfSnapshots) return withSnapshotClauses({ ...cdc, keys });
    if (!sequence) throw cursor.unexpected('SEQUENCE BY');
    return { ...cdc, keys, sequence };
  }

  private clause(clause: (typeof CLAUSES)[number]): Partial<Cdc> {
    const { cursor } = this;
    const expression = () => new QueryParser(cursor).rowExpression();
    switch (clause) {
      case 'KEYS':
        return { keys: cursor.names() };
      case 'IGNORE NULL UPDATES':
        return { ignoresNulls: cursor.accept('ON') ? this.choice() : { names: [], except: true } };
      case 'APPLY AS DELETE WHEN':
        return { deleteWhen: expression() };
      case 'APPLY AS TRUNCATE WHEN':
        return { truncateWhen: expression() };
      case 'SEQUENCE BY':
        return { sequence: expression() };
      case 'COLUMNS':
        return { columns: this.choice() };
      case 'TRACK HISTORY ON':
        return { tracked: this.choice() };
      case 'STORED AS SCD TYPE':
        if (!['1', '2'].includes(cursor.peek().text)) throw cursor.unexpected('1 or 2');
        return { type: cursor.take().text === '1' ? 1 : 2 };
    }
  }

  private choice(): ColumnChoice {
    const { cursor } = this;
    if (cursor.accept('*')) return { names: cursor.accept('EXCEPT') ? cursor.names() : [], except: true };
    return { names: cursor.sees('(') ? cursor.names() : cursor.list(() => cursor.name('a column')), except: false };
  }
}
