import { listed, qualify, TidegateError } from '@tidegate/core';
import type { DatasetStatement, Ignored } from '@tidegate/sql';

const QUARANTINE = 'quarantine';
const RESET_ALLOWED = 'pipelines.reset.allowed';
const RENAMED_FROM = 'renamed_from';
export const ALLOW_EMPTY_SNAPSHOT = 'allow_empty_snapshot';

/** False where the dataset's properties forbid keeping rejected rows, in quarantine or as a sample. */
export function keepsRejected(statement: DatasetStatement): boolean {
  return flagOf(statement, QUARANTINE) ?? true;
}

/** True where the dataset's properties let a snapshot without rows delete all of the table's. */
export function allowsEmptySnapshot(statement: DatasetStatement): boolean {
  return flagOf(statement, ALLOW_EMPTY_SNAPSHOT) ?? false;
}

function flagOf(statement: DatasetStatement, name: string): boolean | undefined {
  const property = findProperty(statement, name);
  if (!property) return undefined;
  const value = property.value.toLowerCase();
  if (value === 'true' || value === 'false') return value === 'true';
  throw new TidegateError('invalid_option', `'${name}' is '${value}'. Use 'true' or 'false'.`, { at: property.at });
}

/** False where the dataset's properties forbid a full refresh. */
export function allowsFullRefresh(statement: DatasetStatement): boolean {
  return findProperty(statement, RESET_ALLOWED)?.value.trim().toLowerCase() !== 'false';
}

/** The full name that the dataset's table had before. A name without a schema is in that of `table`. */
export function renamedFrom(statement: DatasetStatement, table: string): string | undefined {
  const property = findProperty(statement, RENAMED_FROM);
  if (!property) return undefined;
  const [catalog = '', schema = ''] = table.split('.');
  const former = qualify(property.value.trim().split('.'), { catalog, schema }, property.at);
  if (former !== table) return former;
  const message = `'${RENAMED_FROM}' is the table's own name. Give the name that it had before.`;
  throw new TidegateError('invalid_option', message, { at: property.at });
}

/** The dataset's properties that do nothing. All of a view's do, where it is not stored. */
export function ignoredProperties(statement: DatasetStatement, isStored: boolean, takesSnapshots: boolean): Ignored[] {
  const ignored: Ignored[] = [];
  const known = [QUARANTINE, RESET_ALLOWED, RENAMED_FROM];
  if (takesSnapshots) known.push(ALLOW_EMPTY_SNAPSHOT);
  const effective = isStored ? known.map((name) => findProperty(statement, name)) : [];
  const others = statement.properties.filter((property) => !effective.includes(property));
  if (others[0]) {
    const names = listed(others.map(({ name }) => `'${name}'`));
    const reason = isStored
      ? `Only ${listed(known.map((name) => `'${name}'`))} have one, each where it is given last.`
      : 'A view without rules is not stored.';
    const subject = others.length > 1 ? `The properties ${names} have` : `The property ${names} has`;
    ignored.push({ message: `${subject} no effect. ${reason}`, at: others[0].at });
  }

  const reset = findProperty(statement, RESET_ALLOWED);
  if (isStored && reset && !/^\s*(?:true|false)\s*$/i.test(reset.value)) {
    const message = `'${RESET_ALLOWED}' = '${reset.value}' has no effect. To forbid a full refresh, write 'false'.`;
    ignored.push({ message, at: reset.at });
  }
  return ignored;
}

/** Where a property is given twice, the last one counts. */
function findProperty({ properties }: DatasetStatement, name: string) {
  return properties.findLast((property) => property.name.toLowerCase() === name);
}
