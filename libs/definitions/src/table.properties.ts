import { TidegateError } from '@tidegate/core';
import type { DatasetStatement } from '@tidegate/sql';

const QUARANTINE = 'quarantine';
const RESET_ALLOWED = 'pipelines.reset.allowed';

/** False where the dataset's properties forbid keeping rejected rows, in quarantine or as a sample. */
export function keepsRejected(statement: DatasetStatement): boolean {
  const property = findProperty(statement, QUARANTINE);
  const value = property?.value.toLowerCase() ?? 'true';
  if (value === 'true' || value === 'false') return value === 'true';
  throw new TidegateError('invalid_option', `'${QUARANTINE}' is '${value}'. Use 'true' or 'false'.`, {
    at: property?.at,
  });
}

/** False where the dataset's properties forbid a full refresh. */
export function allowsFullRefresh(statement: DatasetStatement): boolean {
  return findProperty(statement, RESET_ALLOWED)?.value.trim().toLowerCase() !== 'false';
}

/** Where a property is given twice, the last one counts. */
function findProperty({ properties }: DatasetStatement, name: string) {
  return properties.findLast((property) => property.name.toLowerCase() === name);
}
