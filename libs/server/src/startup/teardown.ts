import type { ErrorReporter } from '@tidegate/core';

/** What a start has opened so far. It is closed last to first, whether the start fails or the server stops. */
export class Teardown {
  private readonly steps: (() => unknown)[] = [];
  private done: Promise<void> | undefined;

  constructor(private readonly report: ErrorReporter) {}

  add(step: () => unknown): void {
    this.steps.push(step);
  }

  run(): Promise<void> {
    return (this.done ??= this.runSteps());
  }

  private async runSteps(): Promise<void> {
    for (const step of this.steps.toReversed()) {
      try {
        await step();
      } catch (error) {
        this.report('stopping', error);
      }
    }
  }
}
