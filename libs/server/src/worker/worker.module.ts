import { type DynamicModule, Module } from '@nestjs/common';
import { AttemptProcessor, CommandProcessor } from './attempt.processor.js';

/** A worker that may not run commands doesn't listen to their queue at all. */
export const processorsOf = (allowCommands = false) =>
  allowCommands ? [AttemptProcessor, CommandProcessor] : [AttemptProcessor];

@Module({})
export class WorkerModule {
  static with(allowCommands?: boolean): DynamicModule {
    return { module: WorkerModule, providers: processorsOf(allowCommands) };
  }
}
