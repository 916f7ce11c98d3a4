import { Column, Entity, PrimaryColumn } from 'typeorm';

/** A name that a table had until it was renamed or dropped. */
@Entity('retired_names')
export class RetiredNameEntity {
  @PrimaryColumn('text')
  name!: string;

  /** A run with definitions from before this revision means the table that is gone, and may not write the name again. */
  @Column('integer')
  revision!: number;

  /** Whether the name's folder has yet to be removed from the lake. */
  @Column('boolean')
  has_folder!: boolean;

  /** Whether the folder has the copies that were made for a rename to this name, which has not been committed. */
  @Column('boolean')
  is_copy!: boolean;
}
