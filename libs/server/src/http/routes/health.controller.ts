import { Controller, Get, Inject, Res } from '@nestjs/common';
import { ApiProduces } from '@nestjs/swagger';
import type { Response } from 'express';
import { z } from 'zod';
import { HealthChecker } from '../../health/health.checker.js';
import { MetricsReader } from '../../health/metrics.reader.js';
import { Answers } from '../answers.decorator.js';
import { listOf, statusSchema } from '../response.schemas.js';
import { findingSchema } from '../upkeep.schemas.js';

@Controller()
export class HealthController {
  constructor(
    @Inject(HealthChecker) private readonly checker: HealthChecker,
    @Inject(MetricsReader) private readonly reader: MetricsReader,
  ) {}

  @Get('healthz')
  @Answers('open', 'Whether the process is alive, and no background duty is stuck.', statusSchema)
  health() {
    this.checker.requireAlive();
    return { status: 'ok' };
  }

  @Get('readyz')
  @Answers(
    'open',
    'Whether the database, the lake and, for a worker, the queue answer, and the process is not stopping.',
    statusSchema,
  )
  async readiness() {
    await this.checker.requireReady();
    return { status: 'ok' };
  }

  @Get('metrics')
  @ApiProduces('text/plain')
  @Answers('viewer', 'Get metrics for Prometheus', z.string())
  async getMetrics(@Res({ passthrough: true }) response: Response) {
    const { type, text } = await this.reader.read();
    response.type(type);
    return text;
  }

  @Get('doctor')
  @Answers(
    'operator',
    'Check the database, the queue, the lake, the sources, clocks, workers and the scheduler',
    listOf(findingSchema),
  )
  async examine() {
    return { items: await this.checker.examine(), next_cursor: null };
  }
}
