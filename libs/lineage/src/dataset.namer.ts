import { Inject, Injectable } from '@nestjs/common';
import { connectorOf, lineageAddressOf } from '@tidegate/connectors';
import { required, type Settings } from '@tidegate/core';
import { type Definitions, type Export, fileSourceOf, type Input, inputName, isOutside } from '@tidegate/definitions';
import { Lake } from '@tidegate/lake';
import { SETTINGS } from '@tidegate/runtime';
import { locate } from '@tidegate/storage';
import { type Dataset, type Facets, facets, type Name } from './open-lineage.js';

/** Names datasets by where they are, as OpenLineage's conventions ask. Another engine that reads one then names it alike. */
@Injectable()
export class DatasetNamer {
  constructor(
    private readonly lake: Lake,
    @Inject(SETTINGS) private readonly settings: Settings,
  ) {}

  /** The namespace of the jobs, and of whatever has no place outside Tidegate. */
  get namespace(): string {
    return required(this.settings.lineage, 'the settings of lineage').namespace;
  }

  nameOfTable(table: string): Name {
    return nameOfLocation(this.lake.folder.tableFolder(table));
  }

  /** A table of the lake, with the name that SQL has for it as a second name. */
  table(table: string, more: Facets = {}): Dataset {
    const symlinks = { identifiers: [{ namespace: this.namespace, name: table, type: 'TABLE' }] };
    return { ...this.nameOfTable(table), facets: facets({ symlinks, ...more }) };
  }

  nameOfInput(input: Input, { connections }: Definitions): Name {
    if (input.kind === 'table') return this.nameOfTable(input.table);
    const files = fileSourceOf(input);
    if (files) return nameOfLocation(locate(this.settings.dataRoots[0], files.path));
    const address = isOutside(input) ? connectorOf(input).addressOf?.(input.source, connections) : undefined;
    return address ?? { namespace: this.namespace, name: inputName(input) };
  }

  nameOfExport({ connection, to }: Export, { connections }: Definitions): Name {
    return lineageAddressOf(connections, { connection, table: to });
  }
}

function nameOfLocation(location: string): Name {
  const [, bucket, key] = /^(s3:\/\/[^/]+)\/?(.*)$/.exec(location) ?? [];
  return bucket === undefined ? { namespace: 'file', name: location } : { namespace: bucket, name: key || '/' };
}
