import { Module } from '@nestjs/common';
import { APP_FILTER, APP_GUARD, APP_INTERCEPTOR, APP_PIPE } from '@nestjs/core';
import { AuthGuard } from '../auth/auth.guard.js';
import { RequestLimiter } from '../auth/request.limiter.js';
import { SessionStore } from '../auth/session.store.js';
import { TokenStore } from '../auth/token.store.js';
import { MetricsReader } from '../health/metrics.reader.js';
import { DefinitionWriter } from './definition.writer.js';
import { ProblemFilter } from './problem.filter.js';
import { AccessController } from './routes/access.controller.js';
import { AlertsController } from './routes/alerts.controller.js';
import { DefinitionsController } from './routes/definitions.controller.js';
import { HealthController } from './routes/health.controller.js';
import { HistoryController } from './routes/history.controller.js';
import { OverviewController } from './routes/overview.controller.js';
import { QualityController } from './routes/quality.controller.js';
import { QuarantineController } from './routes/quarantine.controller.js';
import { RulesController } from './routes/rules.controller.js';
import { RunsController } from './routes/runs.controller.js';
import { SchedulesController } from './routes/schedules.controller.js';
import { SessionController } from './routes/session.controller.js';
import { TablesController } from './routes/tables.controller.js';
import { UpkeepController } from './routes/upkeep.controller.js';
import { SchemaPipe } from './schema.pipe.js';
import { StrayInputInterceptor } from './stray-input.interceptor.js';

@Module({
  controllers: [
    DefinitionsController,
    SchedulesController,
    RulesController,
    RunsController,
    TablesController,
    QuarantineController,
    QualityController,
    AlertsController,
    AccessController,
    OverviewController,
    HistoryController,
    SessionController,
    UpkeepController,
    HealthController,
  ],
  providers: [
    RequestLimiter,
    MetricsReader,
    SessionStore,
    TokenStore,
    DefinitionWriter,
    { provide: APP_GUARD, useClass: AuthGuard },
    { provide: APP_INTERCEPTOR, useClass: StrayInputInterceptor },
    { provide: APP_PIPE, useClass: SchemaPipe },
    { provide: APP_FILTER, useClass: ProblemFilter },
  ],
})
export class ApiModule {}
