import type { MigrationInterface, QueryRunner } from 'typeorm';

/** A token can have the role `developer`. */
export class DeveloperRole1798900000000 implements MigrationInterface {
  readonly name = 'DeveloperRole1798900000000';

  async up(runner: QueryRunner): Promise<void> {
    await runner.query(`ALTER TABLE tokens
      DROP CONSTRAINT tokens_role_check,
      ADD CONSTRAINT tokens_role_check CHECK (role IN ('viewer', 'developer', 'operator', 'admin'))`);
  }

  down(): Promise<void> {
    return Promise.reject(new Error('Migrations only go forward. Restore a backup instead.'));
  }
}
