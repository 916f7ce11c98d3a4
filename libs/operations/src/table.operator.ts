import { randomUUID } from 'node:crypto';
import { setTimeout } from 'node:timers/promises';
import { Inject, Injectable } from '@nestjs/common';
import { shortName, TidegateError } from '@tidegate/core';
import { Database } from '@tidegate/database';
import type { Dataset } from '@tidegate/definitions';
import { ENGINE, type Engine } from '@tidegate/engine';
import { type BatchPaths, Lake, type TableVersion } from '@tidegate/lake';
import { type ChangeTools, hasNewClauses, readCheckpoints } from '@tidegate/pipelines';
import { TableFinder } from '@tidegate/queries';
import { DefinitionStore } from '@tidegate/revisions';
import { isUpdating } from '@tidegate/runs';
import { OperationCommitter, type StagedChange, TableBusy } from './operation.committer.js';
import { type OperationContext, OperationWithdrawn } from './operation.request.js';

/** How long an operation waits for a gap between two updates of its table. */
const WAIT_MS = 60_000;
const PAUSE_MS = 100;

/** The table that an operation is about, as it is now. */
export interface Subject {
  dataset: Dataset;
  previous: TableVersion;
  /** Where the operation may write. */
  paths: BatchPaths;
  /** For Tidegate's own queries, with the parameters that the table was built with. */
  tools: ChangeTools;
}

/** The result of an operation has the number of the version that it made, or null where it made none. */
interface Versioned {
  version: number | null;
}

/** What an operation comes to. Without a `change`, the table stays as it is. */
export interface Prepared<Result extends Versioned> {
  result: Result;
  change?: Pick<StagedChange<Result>, 'content' | 'operation' | 'record' | 'rewindsTo'>;
}

/** For each operation: the code of its refusal, what it does to rows, and whether a materialized view can have it. */
const KINDS = {
  replay: { code: 'not_replayable', done: 'replayed', suitsViews: false },
  discard: { code: 'not_replayable', done: 'discarded', suitsViews: false },
  retract: { code: 'not_retractable', done: 'retracted', suitsViews: false },
  correct: { code: 'not_correctable', done: 'corrected', suitsViews: false },
  rewind: { code: 'not_rewindable', done: 'rewound', suitsViews: true },
  erase: { code: 'not_erasable', done: 'erased', suitsViews: true },
};

export interface OperatorRequest {
  kind: keyof typeof KINDS;
  table: string;
  isDryRun: boolean;
}

/** Runs what a person asks of a table. Where the table moves on before the commit, it starts again. */
@Injectable()
export class TableOperator {
  constructor(
    private readonly database: Database,
    private readonly definitions: DefinitionStore,
    private readonly finder: TableFinder,
    private readonly lake: Lake,
    @Inject(ENGINE) private readonly engine: Engine,
    private readonly committer: OperationCommitter,
  ) {}

  async operate<Result extends Versioned>(
    { kind, table, isDryRun }: OperatorRequest,
    context: OperationContext,
    prepare: (subject: Subject) => Promise<Prepared<Result>>,
  ): Promise<Result> {
    const deadline = Date.now() + WAIT_MS;
    for (;;) {
      const previous = await this.finder.newest(table);
      const dataset = await this.requireSuitable(kind, previous);
      if (isDryRun || !(await isUpdating(this.database, dataset.pipeline))) {
        const { database, lake, engine } = this;
        const paths = lake.folder.batchPaths(dataset.table, randomUUID());
        const parameters = await this.finder.parameters(previous);
        const options = { signal: context.signal, parameters, scratch: engine.newScratch() };
        const subject = { dataset, previous, paths, tools: { database, lake, engine, options } };
        const result = await this.tryOnce(subject, context, prepare).finally(() => options.scratch.remove());
        if (result) return result;
      }
      if (Date.now() > deadline) {
        const message = `${dataset.pipeline} is being updated, so nothing was changed. Try again when its run has ended, or pause it.`;
        throw new TidegateError('pipeline_busy', message);
      }
      await setTimeout(PAUSE_MS, undefined, { signal: context.signal });
    }
  }

  /** Undefined where the table was busy. */
  private async tryOnce<Result extends Versioned>(
    subject: Subject,
    context: OperationContext,
    prepare: (subject: Subject) => Promise<Prepared<Result>>,
  ): Promise<Result | undefined> {
    const discardFiles = () => this.lake.folder.discard(Object.values(subject.paths));
    const { result, change } = await prepare(subject).catch(async (error: unknown) => {
      await discardFiles();
      throw error;
    });
    if (!change) {
      await discardFiles();
      return result;
    }

    const resultAt = (version: number) => ({ ...result, version });
    const staged = { ...change, pipeline: subject.dataset.pipeline, read: subject.previous, resultAt };
    try {
      return await this.committer.commit(staged, context);
    } catch (error) {
      // After any other error the commit may have gone through, so its files must stay.
      if (error instanceof TableBusy || error instanceof OperationWithdrawn) await discardFiles();
      if (error instanceof TableBusy) return undefined;
      throw error;
    }
  }

  /** The table's dataset. It throws unless that suits the operation, and is still the one that made the rows. */
  private async requireSuitable(kind: OperatorRequest['kind'], { table_name: table }: TableVersion): Promise<Dataset> {
    const { code, done, suitsViews } = KINDS[kind];
    const refusal = (why: string) =>
      new TidegateError(code, `The rows of ${shortName(table)} can't be ${done}: it ${why}`);
    const dataset = (await this.definitions.current()).datasets.get(table);
    if (!dataset)
      throw refusal(`is no longer defined by any pipeline. To remove it whole: tidegate drop ${shortName(table)}`);
    if (dataset.kind !== 'streaming_table' && !suitsViews)
      throw refusal(
        'is a materialized view, whose next refresh would undo that. Mend its input or its rules, and run it again.',
      );

    const checkpoint = (await readCheckpoints(this.database, [table])).get(table);
    // A rewind is how a bad definition is undone, so it looks at the version that it goes back to.
    if (kind !== 'rewind' && (checkpoint?.kind !== dataset.kind || hasNewClauses(dataset, checkpoint)))
      throw refusal('has been redefined since its last update. Run its pipeline first.');
    return dataset;
  }
}
