import { Module } from '@nestjs/common';
import { AttemptProcessor } from './attempt.processor.js';

@Module({ providers: [AttemptProcessor] })
export class WorkerModule {}
