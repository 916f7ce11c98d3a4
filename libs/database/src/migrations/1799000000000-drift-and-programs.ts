import type { MigrationInterface, QueryRunner } from 'typeorm';

/** A table's columns can widen, and a task that is no command can still need a worker that runs commands. */
export class DriftAndPrograms1799000000000 implements MigrationInterface {
  readonly name = 'DriftAndPrograms1799000000000';

  async up(runner: QueryRunner): Promise<void> {
    await runner.query("ALTER TABLE table_versions ADD earlier_types json NOT NULL DEFAULT '[]'");
    await runner.query('ALTER TABLE tasks ADD runs_commands boolean NOT NULL DEFAULT false');
    await runner.query('ALTER TABLE attempts ADD runs_commands boolean NOT NULL DEFAULT false');
    await runner.query("UPDATE tasks SET runs_commands = true WHERE kind = 'command'");
    await runner.query("UPDATE attempts SET runs_commands = true WHERE kind = 'command'");
  }

  down(): Promise<void> {
    return Promise.reject(new Error('Migrations only go forward. Restore a backup instead.'));
  }
}
