import { Inject, Injectable, type OnApplicationShutdown } from '@nestjs/common';
import { postJson, Refusal } from '@tidegate/alerts';
import {
  counted,
  type ErrorReporter,
  type LineageSettings,
  messageOf,
  type Settings,
  TidegateError,
} from '@tidegate/core';
import { Database } from '@tidegate/database';
import {
  claimOldestLineage,
  deleteOldLineage,
  type LineageEntry,
  postponeLineage,
  removeLineage,
} from '@tidegate/events';
import { Duty, ProcessState, REPORTER, SETTINGS } from '@tidegate/runtime';
import { EventBuilder } from './event.builder.js';

const DOING = 'sending lineage';
/** A claim lasts longer than one request can, and is renewed before each further one. */
const CLAIM_SECONDS = 30;
const LONGEST_WAIT_SECONDS = 300;
const KEEP_DAYS = 7;
const TRIES_TO_BUILD = 5;
/** How long a process that stops goes on sending. What is left then waits for the next. */
const LAST_ROUND_MS = 1500;
/** The server can't take this very event, so another try would only hold up all later ones. */
const FINAL_STATUSES = [400, 413, 422];

/** Takes events from the outbox to the lineage server, in order, and at least once each. Any number can run at once. */
@Injectable()
export class LineageCourier implements OnApplicationShutdown {
  constructor(
    private readonly database: Database,
    private readonly builder: EventBuilder,
    private readonly state: ProcessState,
    @Inject(SETTINGS) private readonly settings: Settings,
    @Inject(REPORTER) private readonly report: ErrorReporter,
  ) {}

  /** A command's own server ends with its run, so this is when that run's last events are sent. */
  async onApplicationShutdown(): Promise<void> {
    if (this.state.apiUrl === undefined) return;
    await this.pass(AbortSignal.timeout(LAST_ROUND_MS)).catch((error: unknown) => this.report(DOING, error));
  }

  /** Sends entries until none is due. A server that is slow must not make the process look stuck. */
  @Duty({ doing: DOING, everyMs: 1000, role: 'api', stuckAfterMs: Infinity })
  async pass(stopped: AbortSignal): Promise<void> {
    const { lineage } = this.settings;
    while (lineage && !stopped.aborted) {
      const entry = await claimOldestLineage(this.database, CLAIM_SECONDS);
      if (!entry) return;
      try {
        await this.send(entry, lineage, stopped);
        await removeLineage(this.database, entry);
      } catch (error) {
        await this.postpone(entry, error, stopped);
        return;
      }
    }
  }

  private async send(entry: LineageEntry, { url, apiKey }: LineageSettings, stopped: AbortSignal): Promise<void> {
    const headers: Record<string, string> = apiKey ? { authorization: `Bearer ${apiKey}` } : {};
    for (const [index, event] of (await this.eventsOf(entry)).entries()) {
      if (index > 0) await postponeLineage(this.database, entry, CLAIM_SECONDS);
      try {
        await postJson(url, JSON.stringify(event), headers, stopped);
      } catch (error) {
        if (!(error instanceof Refusal && FINAL_STATUSES.includes(error.status))) throw error;
        this.complain(`The lineage server refused an event, which is not sent again. ${error.message}`);
      }
    }
  }

  /** An entry whose events can't be made is given up after a few tries, so that it doesn't hold up all later ones. */
  private async eventsOf(entry: LineageEntry): Promise<object[]> {
    try {
      return await this.builder.eventsOf(entry);
    } catch (error) {
      if (entry.tries < TRIES_TO_BUILD) throw error;
      this.complain(`The events of one ${entry.fact.kind} can't be made, and are given up: ${messageOf(error)}`);
      return [];
    }
  }

  private async postpone(entry: LineageEntry, error: unknown, stopped: AbortSignal): Promise<void> {
    if (stopped.aborted) return postponeLineage(this.database, entry, 0);
    await postponeLineage(this.database, entry, Math.min(2 ** entry.tries, LONGEST_WAIT_SECONDS));
    this.complain(`A lineage event was not sent, and will be tried again: ${messageOf(error)}`);
    const given = await deleteOldLineage(this.database, KEEP_DAYS);
    if (given > 0)
      this.complain(`The events of ${counted(given, 'change')} have waited ${KEEP_DAYS} days, and are given up.`);
  }

  private complain(message: string): void {
    this.report(DOING, new TidegateError('delivery_failed', message));
  }
}
