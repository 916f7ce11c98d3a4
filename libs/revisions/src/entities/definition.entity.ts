import type { Definition } from '@tidegate/definitions';
import { Column, Entity, PrimaryColumn } from 'typeorm';

/** One version of a pipeline, job, destination, connection, program or rule. */
@Entity('definitions')
export class DefinitionEntity {
  @PrimaryColumn('text')
  kind!: Definition['kind'];

  @PrimaryColumn('text')
  name!: string;

  /** The first revision that has this version. */
  @PrimaryColumn('integer')
  valid_from!: number;

  /** The first revision that no longer has this version. */
  @Column('integer', { nullable: true })
  valid_to!: number | null;

  /** Counts the versions of this one definition, from 1. */
  @Column('integer')
  version!: number;

  /** Null where the API owns the definition. */
  @Column('text', { nullable: true })
  project!: string | null;

  @Column('json')
  body!: Definition['body'];

  /** The revision in which a pipeline's SQL or rules, or a job's schedule, last changed. */
  @Column('integer')
  changed_in!: number;
}
