import { type DynamicModule, Module, type Provider } from '@nestjs/common';
import { DiscoveryModule } from '@nestjs/core';
import { type ErrorReporter, Secrets, systemClock } from '@tidegate/core';
import { DutyRunner } from './duty.runner.js';
import type { ProcessOptions } from './process.options.js';
import { ProcessState } from './process.state.js';
import { Resources } from './resources.js';
import { ALERT_LISTENER, CLOCK, FAULT_POINTS, LOG, PROCESS_ROLES, REPORTER, SETTINGS } from './tokens.js';
import { Tracing } from './tracing/tracing.js';

const doNothing = () => undefined;

/** Gives every module the settings, the clock and the log, and runs the background duties. */
@Module({})
export class RuntimeModule {
  static forProcess(options: ProcessOptions & { report: ErrorReporter }, resources: Resources): DynamicModule {
    const { settings, clock, faultPoints, report, log, onAlert, ...roles } = options;
    const providers: Provider[] = [
      { provide: SETTINGS, useValue: settings },
      { provide: Secrets, useValue: settings.secrets },
      { provide: PROCESS_ROLES, useValue: roles },
      { provide: CLOCK, useValue: clock ?? systemClock },
      { provide: LOG, useValue: log ?? doNothing },
      { provide: REPORTER, useValue: report },
      { provide: FAULT_POINTS, useValue: faultPoints ?? doNothing },
      { provide: ALERT_LISTENER, useValue: onAlert ?? doNothing },
      { provide: Resources, useValue: resources },
      {
        provide: Tracing,
        useFactory: () =>
          resources.open(
            () => Tracing.open(settings, report),
            (tracing) => tracing.close(),
          ),
      },
      ProcessState,
      DutyRunner,
    ];
    return { module: RuntimeModule, global: true, imports: [DiscoveryModule], providers, exports: providers };
  }
}
