import { Module } from '@nestjs/common';
import { DatabaseModule } from '@tidegate/database';
import { LakeModule } from '@tidegate/lake';
import { RevisionsModule } from '@tidegate/revisions';
import { DatasetNamer } from './dataset.namer.js';
import { EventBuilder } from './event.builder.js';
import { FlowDescriber } from './flow.describer.js';
import { LineageCourier } from './lineage.courier.js';

/** Tells an OpenLineage server of runs and tables. */
@Module({
  imports: [DatabaseModule, RevisionsModule, LakeModule],
  providers: [DatasetNamer, EventBuilder, FlowDescriber, LineageCourier],
})
export class LineageModule {}
