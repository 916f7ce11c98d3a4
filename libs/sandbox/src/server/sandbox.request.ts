import type { Grant } from '@tidegate/access';

/** A project's folder, to be run on a server's data without being deployed. */
export interface FolderRequest {
  project: string;
  files: Record<string, string>;
  variables?: Record<string, string>;
  target?: string;
  parameters?: Record<string, string>;
  /** The most rows to show of each kind. */
  limit: number;
  /** What the caller may see and reach. */
  grant: Grant;
}

export interface PreviewRequest extends FolderRequest {
  table: string;
}

export interface DiffRequest extends FolderRequest {
  /** Only this table is compared, and those downstream of it. By default all that the change touches are. */
  table?: string;
  key?: string[];
}

export interface InputsRequest extends PreviewRequest {
  where?: string;
}
