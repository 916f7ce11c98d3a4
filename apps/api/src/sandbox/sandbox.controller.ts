import { Body, Controller, Inject, Post } from '@nestjs/common';
import type { Identity } from '@tidegate/access';
import type { Settings } from '@tidegate/core';
import { OperationDispatcher, type SandboxOperation } from '@tidegate/operations';
import { SETTINGS } from '@tidegate/runtime';
import type { z } from 'zod';
import { Caller } from '../access/auth.guard.js';
import { Answers } from '../http/answers.decorator.js';
import { Name, WhileConnected, withQueryTimeLimit } from '../http/route.params.js';
import {
  diffRequestSchema,
  diffSchema,
  inputRowsSchema,
  inputsRequestSchema,
  previewRequestSchema,
  previewSchema,
} from './sandbox.schemas.js';

@Controller()
export class SandboxController {
  constructor(
    private readonly operations: OperationDispatcher,
    @Inject(SETTINGS) private readonly settings: Settings,
  ) {}

  @Post('projects/:name/preview')
  @Answers('developer', "Run one table of a project's folder on the server's data, and commit nothing", previewSchema)
  preview(
    @Name() project: string,
    @Body({ schema: previewRequestSchema }) body: z.output<typeof previewRequestSchema>,
    @Caller() caller: Identity,
    @WhileConnected() signal: AbortSignal,
  ) {
    return this.perform({ kind: 'preview', request: { ...body, project, grant: caller } }, signal);
  }

  @Post('projects/:name/diff')
  @Answers(
    'developer',
    "Compare what a project's folder would give with what the server has, and commit nothing",
    diffSchema,
  )
  diff(
    @Name() project: string,
    @Body({ schema: diffRequestSchema }) body: z.output<typeof diffRequestSchema>,
    @Caller() caller: Identity,
    @WhileConnected() signal: AbortSignal,
  ) {
    return this.perform({ kind: 'diff', request: { ...body, project, grant: caller } }, signal);
  }

  @Post('projects/:name/inputs')
  @Answers(
    'developer+rows',
    "Get some rows of each input of a table in a project's folder, to make a test of",
    inputRowsSchema,
  )
  inputs(
    @Name() project: string,
    @Body({ schema: inputsRequestSchema }) body: z.output<typeof inputsRequestSchema>,
    @Caller() caller: Identity,
    @WhileConnected() signal: AbortSignal,
  ) {
    return this.perform({ kind: 'inputs', request: { ...body, project, grant: caller } }, signal);
  }

  private perform(operation: SandboxOperation, signal: AbortSignal) {
    return withQueryTimeLimit(this.settings, signal, (timed) => this.operations.perform(operation, timed));
  }
}
