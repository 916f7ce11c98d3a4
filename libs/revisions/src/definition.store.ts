import { Inject, Injectable } from '@nestjs/common';
import { type Clock, type Problem, suggest, TidegateError } from '@tidegate/core';
import { Database, type Sql } from '@tidegate/database';
import {
  adviseOnQuality,
  BROKEN_DEFINITION,
  type Definition,
  type DefinitionOf,
  type Definitions,
  describeBroken,
  Findings,
  keyOf,
  linkDefinitions,
  type Linked,
  linkStored,
  type Locator,
} from '@tidegate/definitions';
import { CLOCK } from '@tidegate/runtime';
import { RevisionEntity } from './entities/revision.entity.js';
import { targetOf } from './revision.store.js';

/** The definitions as one deploy left them. A revision never changes. */
export interface Revision extends Linked {
  number: number;
  /** For each pipeline, the revision in which its SQL or rules last changed. */
  changedIn: ReadonlyMap<string, number>;
  /** For each job, when its schedule last changed. */
  scheduledSince: ReadonlyMap<string, Date>;
  stored: readonly StoredDefinition[];
}

/** `changed_in` is the revision in which a pipeline's SQL or rules, or a job's schedule, last changed. */
type StoredDefinition = Definition & { changed_in: number };

/** A change of the definitions: a deploy of a project, or a request to the API about one definition. */
export interface Change {
  /** The project that is deployed, or null for a change through the API. */
  project: string | null;
  /** The definitions to add or replace. */
  put: readonly Definition[];
  /** Whether the change removes this definition of the same owner, unless it puts it. */
  removes: (definition: Definition) => boolean;
  locate?: Locator;
  dryRun?: boolean;
  actor?: { name: string; reason?: string };
  /** The target of tidegate.yml that a project is deployed with, if it has one. */
  target?: string;
  /**
   * Is called with the definitions before and after the change, once they are found to fit together. It can throw to
   * refuse the change.
   */
  onLinked?: (before: Revision, after: Definitions, sql: Sql) => void | Promise<void>;
  /** Runs in the transaction of a change that was made. */
  onMade?: (sql: Sql, deployed: Deployed) => Promise<void>;
}

/** What a change did or, in a dry run, would do. */
export interface Deployed {
  revision: number;
  added: string[];
  changed: string[];
  removed: string[];
  warnings: Problem[];
  /** Advice on the rules of the pipelines that the change puts. */
  advice: Problem[];
}

const CACHED_REVISIONS = 16;

/** Reads the definitions at any revision, and makes new revisions. */
@Injectable()
export class DefinitionStore {
  private readonly cache = new Map<number, Revision>();

  constructor(
    private readonly database: Database,
    @Inject(CLOCK) private readonly clock: Clock,
  ) {}

  async current(sql: Sql = this.database): Promise<Revision> {
    const { number } = await sql.one<{ number: number }>('SELECT coalesce(max(number), 0) AS number FROM revisions');
    return this.at(number, sql);
  }

  async at(number: number, sql: Sql = this.database): Promise<Revision> {
    const cached = this.cache.get(number);
    if (cached) return cached;
    const stored = await sql.rows<StoredDefinition & { changed_at: Date }>(
      `SELECT kind, name, d.project, body, version, changed_in, r.created_at AS changed_at
       FROM definitions d JOIN revisions r ON r.number = d.changed_in
       WHERE valid_from <= $1 AND (valid_to IS NULL OR valid_to > $1) ORDER BY kind, name`,
      [number],
    );
    const changedIn = new Map(
      stored.filter(({ kind }) => kind === 'pipeline').map((row) => [row.name, row.changed_in]),
    );
    const scheduledSince = new Map(
      stored.filter(({ kind }) => kind === 'job').map((row) => [row.name, row.changed_at]),
    );
    const revision = { ...linkStored(stored), number, changedIn, scheduledSince, stored };
    // Drops the oldest entries, to leave room for this one.
    for (const oldest of [...this.cache.keys()].slice(0, 1 - CACHED_REVISIONS)) this.cache.delete(oldest);
    this.cache.set(number, revision);
    return revision;
  }

  async get<Kind extends Definition['kind']>(kind: Kind, name: string): Promise<DefinitionOf<Kind>> {
    const all = await this.list(kind);
    const found = all.find((definition) => definition.name === name);
    if (found) return found;
    const names = all.map((each) => each.name);
    throw new TidegateError(`${kind}_not_found`, `There is no ${kind} "${name}". ${suggest(name, names)}`);
  }

  async list<Kind extends Definition['kind']>(kind: Kind): Promise<DefinitionOf<Kind>[]> {
    const stored: readonly Definition[] = (await this.current()).stored;
    return stored.filter((definition): definition is DefinitionOf<Kind> => definition.kind === kind);
  }

  /** Checks the change together with all else on the server, and makes all of it or none. */
  apply(change: Change): Promise<Deployed> {
    return this.database.transaction(async (sql) => {
      await sql.lock('definitions');
      const before = await this.current(sql);
      const { all, after, findings } = linkChange(before, change);

      await change.onLinked?.(before, after, sql);
      const number = before.number + 1;
      const { written, removed } = differenceOf(before, after, all, number);
      const oldKeys = new Set(before.stored.map(keyOf));
      const hasNewTarget = change.project !== null && change.target !== (await targetOf(sql, change.project));
      const isWritten = !change.dryRun && (written.length + removed.length > 0 || hasNewTarget);
      const putPipelines = change.put.filter(({ kind }) => kind === 'pipeline').map(({ name }) => name);
      const deployed = {
        revision: isWritten ? number : before.number,
        added: written.map(keyOf).filter((key) => !oldKeys.has(key)),
        changed: written.map(keyOf).filter((key) => oldKeys.has(key)),
        removed: removed.map(keyOf),
        warnings: findings.warnings,
        advice: adviseOnQuality(after, putPipelines),
      };
      if (!isWritten) return deployed;
      await sql.repository(RevisionEntity).insert({
        number,
        project: change.project,
        target: change.target,
        created_at: this.clock.now(),
        actor: change.actor?.name ?? 'admin',
        reason: change.actor?.reason,
      });
      await saveVersions(sql, number, written, removed);
      await change.onMade?.(sql, deployed);
      return deployed;
    });
  }
}

/** Links a change together with all else that a revision has, and throws what is wrong with it. It stores nothing. */
export function linkChange(
  before: Revision,
  change: Change,
): { all: Definition[]; after: Definitions; findings: Findings } {
  const findings = new Findings(change.locate);
  const all = merge(before.stored, change, findings);
  findings.throwIfAny();
  const after =
    before.broken.size > 0 ? linkDespiteBroken(before, all, change, findings) : linkDefinitions(all, findings);
  findings.throwIfAny();
  return { all, after, findings };
}

/** Links a change on a server that has broken definitions. Those that it leaves alone don't stand in its way. */
function linkDespiteBroken(
  before: Revision,
  all: readonly Definition[],
  change: Change,
  findings: Findings,
): Definitions {
  const linked = linkStored(all);
  if (linked.broken.size === 0) return linkDefinitions(all, findings);
  const put = new Set(change.put.map(keyOf));
  for (const [key, problem] of linked.broken) {
    if (put.has(key) || !before.broken.has(key)) findings.add('errors', problem);
    else findings.warn(BROKEN_DEFINITION, describeBroken([[key, problem]]), undefined);
  }
  return linked;
}

/** The definitions that the revision `number` must store because they are new or changed, and those that it removes. */
function differenceOf(
  before: Revision,
  after: Definitions,
  all: readonly Definition[],
  number: number,
): { written: StoredDefinition[]; removed: StoredDefinition[] } {
  const old = new Map(before.stored.map((row) => [keyOf(row), row]));
  const rows = all.map((definition): StoredDefinition => {
    const previous = old.get(keyOf(definition));
    const isSame = trackedPartOf(before, definition) === trackedPartOf(after, definition);
    return { ...definition, changed_in: previous && isSame ? previous.changed_in : number };
  });
  const contentOf = (row: StoredDefinition | undefined) => JSON.stringify([row?.body, row?.changed_in]);
  const keptKeys = new Set(rows.map(keyOf));
  return {
    written: rows.filter((row) => contentOf(row) !== contentOf(old.get(keyOf(row)))),
    removed: before.stored.filter((row) => !keptKeys.has(keyOf(row))),
  };
}

/** The part of a definition that `changed_in` tracks: a pipeline's fingerprint, or a job's calendar. */
function trackedPartOf({ pipelines, jobs }: Definitions, { kind, name }: Definition): string | undefined {
  if (kind === 'job') return JSON.stringify(jobs.get(name)?.schedule?.calendar);
  return kind === 'pipeline' ? pipelines.get(name)?.fingerprint : undefined;
}

/** All the definitions after a change. Touching one that has another owner adds an error to `findings`. */
function merge(stored: readonly Definition[], change: Change, findings: Findings): Definition[] {
  const put = new Set(change.put.map(keyOf));
  const kept = stored.filter((definition) => {
    const { kind, name, project } = definition;
    if (!put.has(keyOf(definition)) && !change.removes(definition)) return true;
    if (project !== change.project) {
      const owner = project === null ? 'the API' : `the project ${project}`;
      const release = project === null ? `DELETE /${kind}s/${name}` : 'deploy that project without it';
      const message = `The ${kind} ${name} belongs to ${owner}. Change it there, choose another name, or first ${release}.`;
      findings.error('owned_elsewhere', message, [`${kind}s`, name]);
    }
    return false;
  });
  return [...kept, ...change.put];
}

/**
 * Ends the current versions of the written and removed definitions at the revision `number`, and adds the new versions.
 */
async function saveVersions(sql: Sql, number: number, written: StoredDefinition[], removed: StoredDefinition[]) {
  await sql.rows("UPDATE definitions SET valid_to = $1 WHERE valid_to IS NULL AND kind || ' ' || name = ANY ($2)", [
    number,
    [...written, ...removed].map(keyOf),
  ]);
  for (const row of written) {
    await sql.rows(
      `INSERT INTO definitions (kind, name, project, body, changed_in, valid_from, version)
       VALUES ($1, $2, $3, $4, $5, $6, (SELECT count(*) + 1 FROM definitions WHERE kind = $1 AND name = $2))`,
      [row.kind, row.name, row.project, JSON.stringify(row.body), row.changed_in, number],
    );
  }
}
