import { Controller, Get, Inject } from '@nestjs/common';
import { TidegateError } from '@tidegate/core';
import { Database } from '@tidegate/database';
import type { QueueConnection } from '@tidegate/queue';
import { QUEUE_CONNECTION } from '../../services.module.js';
import { Answers } from '../answers.decorator.js';
import { statusSchema } from '../response.schemas.js';

@Controller()
export class HealthController {
  constructor(
    @Inject(Database) private readonly database: Database,
    @Inject(QUEUE_CONNECTION) private readonly queue: QueueConnection,
  ) {}

  @Get('healthz')
  @Answers('open', 'Whether the process is alive.', statusSchema)
  health() {
    return { status: 'ok' };
  }

  @Get('readyz')
  @Answers('open', 'Whether the database and the queue answer.', statusSchema)
  async readiness() {
    const hasDatabase = await this.database.won('SELECT 1').catch(() => false);
    if (hasDatabase && this.queue.isReady()) return { status: 'ok' };
    throw new TidegateError('not_ready', `The ${hasDatabase ? 'queue' : 'database'} does not answer.`);
  }
}
