import { Module } from '@nestjs/common';
import { DatabaseModule } from '@tidegate/database';
import { TaskEngineModule } from '@tidegate/engine';
import { LakeModule } from '@tidegate/lake';
import { OperationsModule } from '@tidegate/operations';
import { PipelinesModule, ViewVerifier } from '@tidegate/pipelines';
import { QueriesModule } from '@tidegate/queries';
import { RevisionsModule } from '@tidegate/revisions';
import { BackupWriter } from './backup/backup.writer.js';
import { DeltaLogKeeper } from './delta-log.keeper.js';
import { DeltaCheckpointer } from './delta.checkpointer.js';
import { ErasureKeeper } from './erasures/erasure.keeper.js';
import { TablePurger } from './erasures/table.purger.js';
import { LakeScrubber } from './lake.scrubber.js';
import { LakeSweeper } from './lake.sweeper.js';
import { LakeVerifier } from './lake.verifier.js';
import { TableDropper } from './names/table.dropper.js';
import { TableRenamer } from './names/table.renamer.js';
import { Upkeep } from './upkeep.js';

/** Keeps the lake and the database small and sound, and makes backups of them. */
@Module({
  imports: [
    DatabaseModule,
    RevisionsModule,
    LakeModule,
    TaskEngineModule,
    PipelinesModule,
    QueriesModule,
    OperationsModule,
  ],
  providers: [
    BackupWriter,
    DeltaCheckpointer,
    DeltaLogKeeper,
    LakeScrubber,
    LakeSweeper,
    LakeVerifier,
    Upkeep,
    ViewVerifier,
    ErasureKeeper,
    TablePurger,
    TableDropper,
    TableRenamer,
  ],
  exports: [BackupWriter, DeltaLogKeeper, ErasureKeeper, LakeVerifier, TableDropper, TableRenamer, Upkeep],
})
export class UpkeepModule {}
