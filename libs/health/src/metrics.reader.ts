import { Injectable } from '@nestjs/common';
import { Database, type MetricSample, sampleDutyTimes, type Sql } from '@tidegate/database';
import type { Definitions } from '@tidegate/definitions';
import { samplePendingAlerts, samplePendingLineage } from '@tidegate/events';
import { sampleDamagedFiles, sampleDeltaLag, sampleTableRows, sampleTableTimes } from '@tidegate/lake';
import { HealthReader, sampleLastFailedRows } from '@tidegate/monitoring';
import { DefinitionStore } from '@tidegate/revisions';
import {
  sampleActiveRuns,
  sampleLastRunFailed,
  sampleLastSuccesses,
  sampleLongestWaits,
  sampleRunningAttempts,
  sampleWaitingAttempts,
  sampleWorkers,
  sampleWorkerSlots,
} from '@tidegate/runs';
import { Registry } from 'prom-client';

interface Metric {
  name: string;
  help: string;
  sample: (sql: Sql, definitions: Definitions) => Promise<MetricSample[]>;
}

const jobsOf = ({ jobs }: Definitions) => [...jobs.keys()];

function rulesOf({ datasets }: Definitions): { table: string; name: string }[] {
  return [...datasets.values()].flatMap(({ table, expectations }) => expectations.map(({ name }) => ({ table, name })));
}

/** Each is a gauge, and gets the prefix `tidegate_`. */
const METRICS: Metric[] = [
  {
    name: 'duty_last_run_timestamp_seconds',
    help: 'When any control plane last did its scheduling or upkeep. 0 for never.',
    sample: sampleDutyTimes,
  },
  { name: 'workers', help: 'Live workers.', sample: sampleWorkers },
  { name: 'worker_slots', help: 'The tasks that live workers can run at once.', sample: sampleWorkerSlots },
  { name: 'attempts_running', help: 'Attempts under way.', sample: sampleRunningAttempts },
  { name: 'attempts_waiting', help: 'Attempts that wait for nothing but a worker.', sample: sampleWaitingAttempts },
  {
    name: 'attempt_longest_wait_seconds',
    help: 'How long the oldest of those has been due.',
    sample: sampleLongestWaits,
  },
  {
    name: 'runs_active',
    help: 'Runs that have not ended.',
    sample: (sql, definitions) => sampleActiveRuns(sql, jobsOf(definitions)),
  },
  {
    name: 'job_last_run_failed',
    help: 'Whether the last run that succeeded or failed has failed.',
    sample: (sql, definitions) => sampleLastRunFailed(sql, jobsOf(definitions)),
  },
  {
    name: 'job_last_success_timestamp_seconds',
    help: 'When the last successful run ended.',
    sample: (sql, definitions) => sampleLastSuccesses(sql, jobsOf(definitions)),
  },
  { name: 'alerts_pending', help: 'Alerts that are still to be delivered.', sample: samplePendingAlerts },
  {
    name: 'lineage_pending',
    help: 'Changes that the lineage server has yet to be told of.',
    sample: samplePendingLineage,
  },
  { name: 'table_rows', help: "The rows of a table's newest version.", sample: sampleTableRows },
  { name: 'table_updated_timestamp_seconds', help: 'When its rows last changed.', sample: sampleTableTimes },
  { name: 'delta_log_lag_versions', help: 'Committed versions that no Delta log has yet.', sample: sampleDeltaLag },
  {
    name: 'damaged_files',
    help: "The lake's files that were damaged at their last check.",
    sample: sampleDamagedFiles,
  },
  {
    name: 'rule_last_failed_rows',
    help: "The rows that broke a rule in its table's last batch.",
    sample: (sql, definitions) => sampleLastFailedRows(sql, rulesOf(definitions)),
  },
];

/** All but the process's own figures come from the database, so every control plane gives the same. */
@Injectable()
export class MetricsReader {
  private ofProcess: Registry | undefined;

  constructor(
    private readonly database: Database,
    private readonly definitions: DefinitionStore,
    private readonly health: HealthReader,
  ) {}

  async read(): Promise<{ type: string; text: string }> {
    // The package is CommonJS, so once it is bundled it has only a default export.
    const { collectDefaultMetrics, Gauge, Registry } = (await import('prom-client')).default;
    if (!this.ofProcess) {
      this.ofProcess = new Registry();
      collectDefaultMetrics({ register: this.ofProcess });
      // Prometheus keeps the ending `_total` for counters, and these are gauges.
      for (const { name } of this.ofProcess.getMetricsAsArray())
        if (/^nodejs_active_.*_total$/.test(name)) this.ofProcess.removeSingleMetric(name);
    }

    const registry = new Registry();
    const add = (name: string, help: string, samples: MetricSample[]) => {
      if (!samples[0]) return;
      const labelNames = Object.keys(samples[0]).filter((key) => key !== 'value');
      const gauge = new Gauge({ name: `tidegate_${name}`, help, labelNames, registers: [registry] });
      for (const { value, ...labels } of samples) gauge.set(labels, Number(value));
    };
    const definitions = await this.definitions.current();
    for (const { name, help, sample } of METRICS) add(name, help, await sample(this.database, definitions));
    add('table_unhealthy', 'Whether it is late or incomplete.', await this.sampleUnhealthyTables());

    return { type: registry.contentType, text: await Registry.merge([registry, this.ofProcess]).metrics() };
  }

  private async sampleUnhealthyTables(): Promise<MetricSample[]> {
    const tables = await this.health.list();
    return tables.map(({ dataset, is_late, is_incomplete }) => ({
      table: dataset,
      value: Number(is_late || is_incomplete),
    }));
  }
}
