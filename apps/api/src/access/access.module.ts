import { Module } from '@nestjs/common';
import { APP_GUARD } from '@nestjs/core';
import { AccessModule } from '@tidegate/access';
import { DatabaseModule } from '@tidegate/database';
import { QueriesModule } from '@tidegate/queries';
import { AccessController } from './access.controller.js';
import { AuthGuard } from './auth.guard.js';
import { RequestLimiter } from './request.limiter.js';
import { SessionController } from './session.controller.js';
import { SignOnController } from './sign-on.controller.js';

/** The routes of tokens, sign-ins and the audit log, and the guard that every route is behind. */
@Module({
  imports: [DatabaseModule, AccessModule, QueriesModule],
  controllers: [AccessController, SessionController, SignOnController],
  providers: [RequestLimiter, { provide: APP_GUARD, useClass: AuthGuard }],
})
export class AccessApiModule {}
