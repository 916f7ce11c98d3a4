import { Module } from '@nestjs/common';
import { DatabaseModule } from '@tidegate/database';
import { TaskEngineModule } from '@tidegate/engine';
import { LakeModule } from '@tidegate/lake';
import { PipelinesModule } from '@tidegate/pipelines';
import { QueriesModule } from '@tidegate/queries';
import { QueueModule } from '@tidegate/queue';
import { RevisionsModule } from '@tidegate/revisions';
import { SandboxModule } from '@tidegate/sandbox';
import { Compactor } from './compactor.js';
import { RowCorrector } from './corrections/row.corrector.js';
import { RowEraser } from './erasures/row.eraser.js';
import { ValueHasher } from './erasures/value.hasher.js';
import { FileRetractor } from './file.retractor.js';
import { KeyedOperator } from './keyed.operator.js';
import { OperationCommitter } from './operation.committer.js';
import { OperationDispatcher } from './operation.dispatcher.js';
import { OperationRunner } from './operation.runner.js';
import { QuarantineCloser } from './quarantine.closer.js';
import { TableRewinder } from './rewinds/table.rewinder.js';
import { TableOperator } from './table.operator.js';

/** The changes that are made to a table outside a run: replay, discard, retract, correct, rewind, erase and compact. */
@Module({
  imports: [
    DatabaseModule,
    RevisionsModule,
    QueueModule,
    LakeModule,
    TaskEngineModule,
    PipelinesModule,
    QueriesModule,
    SandboxModule,
  ],
  providers: [
    Compactor,
    FileRetractor,
    OperationCommitter,
    OperationDispatcher,
    OperationRunner,
    QuarantineCloser,
    RowCorrector,
    RowEraser,
    TableOperator,
    KeyedOperator,
    TableRewinder,
    ValueHasher,
  ],
  exports: [Compactor, OperationCommitter, OperationDispatcher, OperationRunner, ValueHasher],
})
export class OperationsModule {}
