import { Column, Entity, PrimaryColumn } from 'typeorm';
import type { OperationAnswer, OperationRequest } from '../operation.request.js';

/** An operation that a control plane has asked for, and is waiting on. The row goes once its answer has been read. */
@Entity('operation_requests')
export class OperationRequestEntity {
  @PrimaryColumn('uuid')
  id!: string;

  /** The span of the request that asked for the operation, where traces are on. */
  @Column('text', { nullable: true })
  traceparent!: string | null;

  @Column('json')
  request!: OperationRequest;

  /** Made anew by each process that takes the operation on. Only the holder of the current claim can commit. */
  @Column('uuid', { nullable: true })
  claim!: string | null;

  /** From this time, the control plane that waits may take the operation on itself. */
  @Column('timestamptz')
  lease_expires_at!: Date;

  /** The control plane keeps moving this on while it waits. After this time, the operation can't commit. */
  @Column('timestamptz')
  wanted_until!: Date;

  /** Null until the operation has ended. */
  @Column('json', { nullable: true })
  answer!: OperationAnswer | null;

  @Column('timestamptz')
  created_at!: Date;
}
