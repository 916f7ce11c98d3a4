/** What a caller may see and reach. */
export interface Rights {
  readsRows: boolean;
  readsAudit: boolean;
  /** Whether the caller may read sources that the deployed project doesn't. */
  reachesAnySource: boolean;
}

/** A project's folder, to be run on a server's data without being deployed. */
export interface FolderRequest {
  project: string;
  files: Record<string, string>;
  variables?: Record<string, string>;
  target?: string;
  parameters?: Record<string, string>;
  /** The most rows to show of each kind. */
  limit: number;
  rights: Rights;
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
