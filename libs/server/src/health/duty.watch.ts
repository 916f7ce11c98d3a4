/** Knows which background duties are in a pass, and so which of them have hung. */
export class DutyWatch {
  /** For each duty that is in a pass, the time by which the pass should have ended. */
  private readonly deadlines = new Map<string, number>();

  async during(doing: string, stuckAfterMs: number, pass: () => Promise<void>): Promise<void> {
    this.deadlines.set(doing, performance.now() + stuckAfterMs);
    try {
      await pass();
    } finally {
      this.deadlines.delete(doing);
    }
  }

  stuck(): string[] {
    return [...this.deadlines].filter(([, deadline]) => performance.now() > deadline).map(([doing]) => doing);
  }
}
