import { Module, type Provider } from '@nestjs/common';
import { DatabaseModule } from '@tidegate/database';
import { TaskEngineModule } from '@tidegate/engine';
import { LakeModule } from '@tidegate/lake';
import { RevisionsModule } from '@tidegate/revisions';
import { BatchRuntimeFactory } from './batches/batch.runtime.js';
import { BatchStager } from './batches/batch.stager.js';
import { FlowRunner } from './batches/flow.runner.js';
import { DeployGuard } from './deploying/deploy.guard.js';
import { FitnessChecker } from './fitness/fitness.checker.js';
import { FitnessTools } from './fitness/fitness.tools.js';
import { PassedLogs } from './passes/passed.logs.js';
import { PassedRecorder } from './passes/passed.recorder.js';
import { InputLoader } from './reading/input.loader.js';
import { LakeQuery } from './reading/lake.query.js';
import { ReadGuard } from './reading/read.guard.js';
import { SchemaProber } from './reading/schema.prober.js';
import { SourceLoader } from './reading/source.loader.js';
import { TaskQueries } from './reading/task.queries.js';
import { CommandInputs } from './updates/command.inputs.js';
import { TableExporter } from './updates/table.exporter.js';
import { UpdateRunner } from './updates/update.runner.js';
import { VersionBuilder } from './writing/version.builder.js';

/** The providers that read sources and tables. A module that lists them gets a set that works with its own `ENGINE`. */
export const READERS: Provider[] = [
  SourceLoader,
  InputLoader,
  FitnessTools,
  FitnessChecker,
  PassedRecorder,
  ReadGuard,
  LakeQuery,
];

/** Runs updates of pipelines: it plans, stages, judges and commits their batches. */
@Module({
  imports: [DatabaseModule, RevisionsModule, LakeModule, TaskEngineModule],
  providers: [
    ...READERS,
    BatchRuntimeFactory,
    BatchStager,
    CommandInputs,
    TaskQueries,
    DeployGuard,
    FlowRunner,
    PassedLogs,
    SchemaProber,
    TableExporter,
    UpdateRunner,
    VersionBuilder,
  ],
  exports: [
    TaskQueries,
    DeployGuard,
    PassedLogs,
    PassedRecorder,
    SchemaProber,
    SourceLoader,
    UpdateRunner,
    VersionBuilder,
  ],
})
export class PipelinesModule {}
