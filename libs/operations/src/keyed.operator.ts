import { Injectable } from '@nestjs/common';
import { Database } from '@tidegate/database';
import { TableFinder } from '@tidegate/queries';
import { findKeyedAnswer, operationKey, saveKeyedAnswer } from './operation-key.store.js';
import type { CloseOperation, CorrectOperation, OperationContext } from './operation.request.js';
import { type Prepared, type Subject, TableOperator } from './table.operator.js';

/** Makes an operation at most once for each Idempotency-Key. A request that repeats a key gets the first one's answer. */
@Injectable()
export class KeyedOperator {
  constructor(
    private readonly database: Database,
    private readonly finder: TableFinder,
    private readonly operator: TableOperator,
  ) {}

  /** `withoutRows` leaves the values of rows out of an answer, since the answer is kept. */
  async operate<Result extends { version: number | null }>(
    { kind, table, request, idempotencyKey }: CloseOperation | CorrectOperation,
    context: OperationContext,
    prepare: (subject: Subject) => Promise<Prepared<Result>>,
    withoutRows: (result: Result) => Result,
  ): Promise<Result> {
    const target = { kind, table, isDryRun: request.dry_run ?? false };
    if (idempotencyKey === undefined || target.isDryRun) return this.operator.operate(target, context, prepare);

    const { table_name } = await this.finder.newest(table);
    const key = operationKey(table_name, idempotencyKey, { kind, ...request });
    const findEarlier = async () => (await findKeyedAnswer(this.database, key)) as Result | undefined;
    const storedAnswer = await findEarlier();
    if (storedAnswer) return storedAnswer;
    return this.operator.operate<Result>(target, context, async (subject) => {
      // Of two requests at once, one commits. The other then starts over, and finds the answer here.
      const earlier = await findEarlier();
      if (earlier) return { result: earlier };
      const { result, change } = await prepare(subject);
      if (!change) return { result };
      const record: typeof change.record = async (sql, version) => {
        await change.record?.(sql, version);
        await saveKeyedAnswer(sql, key, { ...withoutRows(result), version });
      };
      return { result, change: { ...change, record } };
    });
  }
}
