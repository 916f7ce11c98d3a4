import type { Readable } from 'node:stream';

export interface StoredFile {
  location: string;
  size: number;
  modifiedMs: number;
  /** On S3: the ETag, which changes whenever the content does. */
  etag?: string;
}

/** Somewhere to keep files: a disk, or S3. */
export interface FileStore {
  /** Every file in a folder, at any depth. A folder that doesn't exist has none. */
  list(folder: string): AsyncIterable<StoredFile>;
  /** The names of the folders that are directly in a folder. */
  folders(folder: string): Promise<string[]>;
  stat(location: string): Promise<StoredFile | undefined>;
  /** A file's content. Undefined where there is no such file. */
  read(location: string, signal?: AbortSignal): Promise<Readable | undefined>;
  /** A file's content, in chunks of which each may overwrite the one before. Undefined where there is no such file. */
  scan(location: string, signal?: AbortSignal): Promise<AsyncIterable<Uint8Array> | undefined>;
  /** The content of a small file, as text. Undefined where there is no such file. */
  readText(location: string): Promise<string | undefined>;
  /** Writes a file. It appears whole or not at all, and is durable when this returns. */
  write(location: string, content: string | Readable, signal?: AbortSignal): Promise<void>;
  /** Writes as `write` does, unless the file exists. Then it changes nothing, and resolves to false. */
  create(location: string, content: string): Promise<boolean>;
  /** Gives a file's content a second location, without reading it where the store can. It is durable when this returns. */
  copy(from: string, to: string): Promise<void>;
  /** Lets another program, such as the engine, write into the folder. */
  prepare(folder: string): Promise<void>;
  /** Makes durable what another program has written, if it has. */
  flush(location: string): Promise<void>;
  remove(location: string): Promise<void>;
  /** Removes a file, or a folder with all that is in it. */
  removeAll(location: string): Promise<void>;
}
