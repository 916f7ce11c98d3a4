import { Module } from '@nestjs/common';
import { APP_FILTER, APP_GUARD, APP_PIPE } from '@nestjs/core';
import { AuthGuard } from '../auth/auth.guard.js';
import { ProblemFilter } from './problem.filter.js';
import { AccessController } from './routes/access.controller.js';
import { AlertsController } from './routes/alerts.controller.js';
import { DefinitionsController } from './routes/definitions.controller.js';
import { HealthController } from './routes/health.controller.js';
import { RunsController } from './routes/runs.controller.js';
import { TablesController } from './routes/tables.controller.js';
import { SchemaPipe } from './schema.pipe.js';
import { TokenStore } from '../auth/token.store.js';

@Module({
  controllers: [
    DefinitionsController,
    RunsController,
    TablesController,
    AlertsController,
    AccessController,
    HealthController,
  ],
  providers: [
    TokenStore,
    { provide: APP_GUARD, useClass: AuthGuard },
    { provide: APP_PIPE, useClass: SchemaPipe },
    { provide: APP_FILTER, useClass: ProblemFilter },
  ],
})
export class ApiModule {}
