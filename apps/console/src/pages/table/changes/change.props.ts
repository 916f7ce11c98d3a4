import type { Schemas } from '../../../api/client';

/** What each dialog that changes a table is given. */
export interface ChangeProps {
  table: Schemas['TableDetail'];
  /** With a sentence on what was done, if anything was. */
  onClose: (done?: string) => void;
}
