import type { MigrationInterface, QueryRunner } from 'typeorm';

/** A mail's delivery remembers which of its recipients have it, and which were refused for good. */
export class MailRecipients1798275000000 implements MigrationInterface {
  readonly name = 'MailRecipients1798275000000';

  async up(runner: QueryRunner): Promise<void> {
    await runner.query(`ALTER TABLE deliveries
      ADD COLUMN reached text[] NOT NULL DEFAULT '{}',
      ADD COLUMN refusals json NOT NULL DEFAULT '[]'`);
  }

  down(): Promise<void> {
    return Promise.reject(new Error('Migrations only go forward. Restore a backup instead.'));
  }
}
