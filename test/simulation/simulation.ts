import { rmSync, symlinkSync } from 'node:fs';
import type { Api } from '../support/api.js';
import { checkInvariants } from './invariants.js';
import { Model, type Observed, type RunFacts } from './model/model.js';
import { type Delivered, type Row, Violation } from './model/row.js';
import { type Dataset, type Project, withStreamsAfter } from './project/project.js';
import { filesOf } from './project/project.writer.js';
import type { Stage } from './stage.js';

const FIRST_DAY = Date.parse('2026-01-01T02:00:00Z');
const DAY_MS = 86_400_000;

export interface RunRequest {
  only?: string[];
  tables?: string[];
  full_refresh?: string[] | true;
  cascade?: boolean;
  run_date?: string;
  force?: boolean;
}

export interface RepairRequest {
  waive?: { rule: string; rows: 'accept' | 'quarantine' }[];
  full_refresh?: string[] | true;
  force?: boolean;
}

type Refreshes = Pick<RunFacts, 'refreshes' | 'isForced'>;

const refreshFlags = (tables: string[] | true = []) =>
  tables === true ? ['--full-refresh'] : tables.map((table) => `--full-refresh ${table}`);

export const shortName = (table: string) => table.replace('main.default.', '');

/** One history. Each of its actions goes to the product and to the model, is written down, and is then checked. */
export class Simulation {
  readonly model: Model;
  /** What was done, as a person would type it. */
  readonly log: string[] = [];
  /** Each run as it last ended, oldest first. */
  readonly runs: any[] = [];
  /** The run that ended last, which can be the repair of an old one. */
  lastRun: any;
  /** The files that were taken out of the folder. */
  readonly removed: Delivered[] = [];
  /** The erasures that were last seen open. */
  erasures: { id: number; role: string; key: number }[] = [];
  actions = 0;
  private day = 0;
  private rowsMade = 0;

  constructor(
    readonly stage: Stage,
    project: Project,
  ) {
    this.model = new Model(project);
    stage.clock.set(new Date(FIRST_DAY).toISOString());
  }

  get api(): Api {
    return this.stage.world.api;
  }

  get project(): Project {
    return this.model.project;
  }

  /** False where the product refuses the project. */
  async start(): Promise<boolean> {
    symlinkSync('in', this.stage.world.folder.file('link'));
    const files = filesOf(this.project, this.stage.exportUrl);
    for (const [path, text] of Object.entries(files)) this.log.push(`cat > ${path} <<'END'\n${text.trim()}\nEND`);
    this.log.push('mkdir in && ln -s in link && tidegate deploy');
    if (!(await this.call('PUT', '/projects/test', { files }))) return false;
    await this.setRate(1);
    await this.deliver('1.csv', this.newRows([10, 10], 1));
    return true;
  }

  /** Writes an action down, does it, and checks that all promises still hold. */
  async act<Result>(text: string, action: () => Result | Promise<Result>): Promise<Result> {
    this.log.push(text);
    this.actions++;
    const result = await action();
    await checkInvariants(this);
    return result;
  }

  /** Undefined where the product refuses, which it may. */
  async call(method: string, route: string, body?: unknown): Promise<any> {
    const answer = await this.api.request(method, route, body);
    if (answer.status >= 500) throw new Violation('crash', `${method} ${route} gave ${JSON.stringify(answer.body)}`);
    if (answer.status < 300) return answer.body;
    this.log.push(`  # refused: ${answer.body.code}`);
    return undefined;
  }

  dateOf(daysAgo = 0): string {
    return new Date(FIRST_DAY + Math.max(this.day - daysAgo, 0) * DAY_MS).toISOString().slice(0, 10);
  }

  nextDay(): Promise<void> {
    this.day++;
    return this.act(`# It is now ${this.dateOf()}.`, () => void this.stage.clock.advance(DAY_MS / 1000));
  }

  /** Rows with these amounts, and keys from `firstKey` on. */
  newRows(amounts: readonly number[], firstKey: number, day = this.dateOf()): Row[] {
    return amounts.map((amount, index) => {
      const uid = ++this.rowsMade;
      return { uid, k: firstKey + index, amount, day, id: String(uid), madeOf: [String(uid)] };
    });
  }

  deliver(name: string, rows: readonly Row[]): Promise<void> {
    const file: Delivered = { name, rows: [], loads: [] };
    file.rows = rows.map((row) => ({ ...row, file }));
    return this.put(file);
  }

  put(file: Delivered): Promise<void> {
    return this.write(`in/${file.name}`, file.rows, () => this.model.files.set(file.name, file));
  }

  setRate(rate: number): Promise<void> {
    const rows = this.newRows([rate], 0);
    return this.write('rates.csv', rows, () => (this.model.rates = rows));
  }

  remove(name: string): Promise<void> {
    return this.act(`rm in/${name}`, () => {
      rmSync(this.stage.world.folder.file('in', name));
      this.removed.push(this.model.files.get(name)!);
      this.model.files.delete(name);
    });
  }

  private write(path: string, rows: readonly Row[], record: () => void): Promise<void> {
    const lines = ['uid,k,amount,day', ...rows.map(({ uid, k, amount, day }) => [uid, k, amount, day].join()), ''];
    return this.act(`printf '${lines.join('\\n')}' > ${path}`, () => {
      this.stage.world.folder.write({ [path]: lines.join('\n') });
      record();
    });
  }

  /** Returns the answer, or undefined where the deploy is refused. */
  deploy(change: string, project: Project, force = false): Promise<any> {
    return this.act(`# ${change}\ntidegate deploy${force ? ' --force' : ''}`, async () => {
      const answer = await this.call('PUT', '/projects/test', { files: filesOf(project, this.stage.exportUrl), force });
      if (answer) this.model.project = project;
      return answer;
    });
  }

  run(job: string, request: RunRequest = {}): Promise<void> {
    const { only = [], tables = [], full_refresh = [], force = false, cascade = false, run_date } = request;

    const flags = [
      ...only.map((task) => `--only ${task}`),
      ...tables.map((table) => `--table ${table}`),
      ...refreshFlags(full_refresh),
      ...(force ? ['--force'] : []),
    ];
    if (cascade) flags.push('--cascade');
    if (run_date) flags.push(`--date ${run_date}`);
    return this.act(['tidegate run', job, ...flags].join(' '), async () => {
      const started = await this.call('POST', `/jobs/${job}/runs`, request);
      const named = this.project.datasets.filter(({ name }) => full_refresh === true || full_refresh.includes(name));
      const refreshes = (cascade ? withStreamsAfter(this.project, named) : named).map(({ name }) => name);
      if (started) await this.followRun(started.id, { refreshes, isForced: force });
    });
  }

  backfill(job: string, from: string, to: string): Promise<void> {
    return this.act(`tidegate backfill ${job} --from ${from} --to ${to} --force`, async () => {
      const started = await this.call('POST', `/jobs/${job}/backfills`, { from, to, force: true });
      if (!started) return;
      const { runs } = await this.api.backfillEnded(started);
      const ended = [];
      for (const { id } of runs) ended.push(await this.noteEnded(id));
      // A date that had to wait for a later one is tried again, as a repair.
      const mostRepairs = Math.max(...ended.map(({ repairs }) => repairs));
      for (let repair = 0; repair <= mostRepairs; repair++)
        for (const run of ended) await this.followFlows(run, repair, { refreshes: [], isForced: false });
    });
  }

  /** Returns whether the product took the repair. */
  repair(id: string, request: RepairRequest = {}): Promise<boolean> {
    const { waive = [], force = false } = request;
    const flags = waive.map(({ rule, rows }) => `--waive ${rule} --rows ${rows} --reason known`);
    flags.push(...refreshFlags(request.full_refresh));
    if (force) flags.push('--force');
    return this.act(['tidegate repair', this.nameOfRun(id), ...flags].join(' '), async () => {
      const body = { ...request, reason: 'known' };
      const plan = await this.call('POST', `/runs/${id}/repair`, { ...body, dry_run: true });
      if (!plan) return false;
      for (const { rule, rows } of waive) {
        const dataset = this.project.datasets.find(({ name }) => `${name}.ok` === rule);
        if (dataset) this.model.judge(dataset).waive(id, rows);
      }
      await this.api.ok('POST', `/runs/${id}/repair`, body);
      await this.followRun(id, { refreshes: plan.full_refresh.map(shortName), isForced: force });
      return true;
    });
  }

  private nameOfRun(id: string): string {
    return `$RUN${this.runs.findIndex((run) => run.id === id) + 1}`;
  }

  /** Waits for the run's end, and has the model follow each flow of this go. */
  async followRun(id: string, facts: Refreshes = { refreshes: [], isForced: false }): Promise<void> {
    const run = await this.noteEnded(id);
    await this.followFlows(run, run.repairs, facts);
  }

  private async noteEnded(id: string) {
    await this.stage.ended(id);
    const run = await this.api.ok('GET', `/runs/${id}`);
    const known = this.runs.findIndex((each) => each.id === id);
    this.runs.splice(known < 0 ? this.runs.length : known, 1, run);
    this.lastRun = run;
    const failures = run.tasks.flatMap(({ key, state, error }) => (state === 'FAILED' ? `${key}: ${error.code}` : []));
    this.log.push(`  # ${this.nameOfRun(id)} ${run.state} ${failures.join(', ')}`.trimEnd());

    return run;
  }

  private async followFlows(run, repair: number, facts: Refreshes): Promise<void> {
    const attempts = run.tasks.flatMap((task) => task.attempts).filter((attempt) => attempt.repair === repair);
    const flows = attempts.flatMap((attempt) => attempt.flows);
    for (const dataset of this.project.datasets) {
      const isOwn = (name: string) =>
        dataset.kind === 'export' ? name.startsWith('bi:') : shortName(name) === dataset.name;
      const flow = flows.find((each) => isOwn(each.dataset));
      if (!flow) continue;
      const isObserved = dataset.kind === 'skipper' && flow.state === 'SUCCESS';
      const uids = isObserved ? await this.uidsAfter(dataset, flow) : undefined;
      this.model.follow(dataset, flow, { id: run.id, job: run.job, date: run.parameters.run_date, ...facts }, uids);
    }
  }

  private async uidsAfter(dataset: Dataset, { version }: Observed): Promise<number[]> {
    if (version === null) return this.model.table(dataset).contents.rows.map(({ uid }) => uid);
    return this.api.values(`${dataset.name} VERSION AS OF ${version}`, 'uid');
  }
}
