import { setTimeout } from 'node:timers/promises';
import pg from 'pg';
import { createDatabase, ProjectFolder } from '../support/project.folder.js';
import { settableClock, World } from '../support/world.js';

const POLL_MS = 15;
const SETTINGS = { TIDEGATE_LEASE_SECONDS: '3600', TIDEGATE_KEEP_VERSIONS_DAYS: '1' };

/** The real product that histories are played on, with a database for its exports. It is emptied between two of them. */
export class Stage {
  readonly world = new World();
  readonly clock = settableClock();
  exportUrl = '';
  target!: pg.Client;

  async open(): Promise<this> {
    this.exportUrl = await createDatabase('template0');
    this.target = new pg.Client(this.exportUrl);
    await this.target.connect();
    await this.world.start(await ProjectFolder.create('servers', SETTINGS), { clock: this.clock, allowCommands: true });
    return this;
  }

  async restart(): Promise<void> {
    await this.world.server.close();
    await this.world.start(this.world.folder, { clock: this.clock, allowCommands: true });
  }

  /** Resolves once the run has ended. To ask the API that often would cost more than the run does. */
  async ended(runId: string): Promise<void> {
    const hasEnded = () => this.world.database.won('SELECT FROM runs WHERE id = $1 AND ended_at IS NOT NULL', [runId]);
    while (!(await hasEnded())) await setTimeout(POLL_MS);
  }

  async reset(): Promise<void> {
    this.world.reported.length = 0;
    await this.world.reset();
    await this.target.query('DROP TABLE IF EXISTS sales');
  }

  async close(): Promise<void> {
    await this.world.server.close();
    await this.target.end();
  }
}
