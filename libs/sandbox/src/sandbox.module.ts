import { Module } from '@nestjs/common';
import { DatabaseModule } from '@tidegate/database';
import { QueryEngineModule } from '@tidegate/engine';
import { LakeModule } from '@tidegate/lake';
import { READERS } from '@tidegate/pipelines';
import { RevisionsModule } from '@tidegate/revisions';
import { SandboxRunner } from './server/sandbox.runner.js';

/** Runs a project's folder on a server's data, with the engine and the limits of people's queries. */
@Module({
  imports: [DatabaseModule, RevisionsModule, LakeModule, QueryEngineModule],
  providers: [...READERS, SandboxRunner],
  exports: [SandboxRunner],
})
export class SandboxModule {}
