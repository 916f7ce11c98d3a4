import { execFileSync } from 'node:child_process';
import { inject } from 'vitest';

const SCRIPT = `
import json, os, sys
from deltalake import DeltaTable
table = DeltaTable(sys.argv[1], storage_options={'AWS_ALLOW_HTTP': 'true'} if sys.argv[1].startswith('s3:') else None)
print(json.dumps({'version': table.version(), 'ids': sorted(table.to_pyarrow_table().column('id').to_pylist())}), flush=True)
os._exit(0)`;

/** A table's newest version and its column `id`, as delta-rs reads them. */
export const readWithDeltaRs = (location: string, env: Record<string, string> = {}) =>
  JSON.parse(execFileSync(inject('deltaPython')!, ['-c', SCRIPT, location], { encoding: 'utf8', env }));
