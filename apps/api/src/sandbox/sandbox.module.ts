import { Module } from '@nestjs/common';
import { OperationsModule } from '@tidegate/operations';
import { SandboxController } from './sandbox.controller.js';

/** The routes that run a project's folder without deploying it. */
@Module({ imports: [OperationsModule], controllers: [SandboxController] })
export class SandboxApiModule {}
