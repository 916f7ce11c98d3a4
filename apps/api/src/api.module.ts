import { Module } from '@nestjs/common';
import { APP_FILTER, APP_INTERCEPTOR, APP_PIPE } from '@nestjs/core';
import { SystemTablesModule } from '@tidegate/evidence';
import { LineageModule } from '@tidegate/lineage';
import { AccessApiModule } from './access/access.module.js';
import { AlertsApiModule } from './alerts/alerts.module.js';
import { BackfillsApiModule } from './backfills/backfills.module.js';
import { ChangesApiModule } from './changes/changes.module.js';
import { DefinitionsApiModule } from './definitions/definitions.module.js';
import { HealthApiModule } from './health/health.module.js';
import { HttpListener } from './http/http.listener.js';
import { ProblemFilter } from './http/problem.filter.js';
import { SchemaPipe } from './http/schema.pipe.js';
import { StrayInputInterceptor } from './http/stray-input.interceptor.js';
import { OverviewApiModule } from './overview/overview.module.js';
import { QualityApiModule } from './quality/quality.module.js';
import { QuarantineApiModule } from './quarantine/quarantine.module.js';
import { RulesApiModule } from './rules/rules.module.js';
import { RunsApiModule } from './runs/runs.module.js';
import { SandboxApiModule } from './sandbox/sandbox.module.js';
import { SchedulesApiModule } from './schedules/schedules.module.js';
import { TablesApiModule } from './tables/tables.module.js';
import { UpkeepApiModule } from './upkeep/upkeep.module.js';

/** The control plane. Each feature's module has its controllers, and imports the libraries that they call. */
@Module({
  imports: [
    DefinitionsApiModule,
    SandboxApiModule,
    SchedulesApiModule,
    RulesApiModule,
    RunsApiModule,
    BackfillsApiModule,
    TablesApiModule,
    ChangesApiModule,
    QuarantineApiModule,
    QualityApiModule,
    AlertsApiModule,
    AccessApiModule,
    OverviewApiModule,
    UpkeepApiModule,
    HealthApiModule,
    SystemTablesModule,
    LineageModule,
  ],
  providers: [
    HttpListener,
    { provide: APP_INTERCEPTOR, useClass: StrayInputInterceptor },
    { provide: APP_PIPE, useClass: SchemaPipe },
    { provide: APP_FILTER, useClass: ProblemFilter },
  ],
})
export class ApiModule {}
