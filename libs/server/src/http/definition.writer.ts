import { Inject, Injectable } from '@nestjs/common';
import { type Change, type Definition, DefinitionStore, type Deployed } from '@tidegate/definitions';
import { audit } from '@tidegate/events';
import type { Identity } from '../auth/token.store.js';
import type { ChangeQuery } from './request.schemas.js';

/** Changes definitions in a caller's name, and logs that. */
@Injectable()
export class DefinitionWriter {
  constructor(@Inject(DefinitionStore) private readonly store: DefinitionStore) {}

  put(definition: Definition, how: ChangeQuery, caller: Identity): Promise<Deployed> {
    const change = { project: null, put: [definition], removes: () => false };
    return this.apply(change, `${definition.kind}.put`, definition.name, how, caller);
  }

  async remove(kind: Definition['kind'], name: string, how: ChangeQuery, caller: Identity): Promise<Deployed> {
    await this.store.get(kind, name);
    const removes = (each: Definition) => each.kind === kind && each.name === name;
    return this.apply({ project: null, put: [], removes }, `${kind}.delete`, name, how, caller);
  }

  apply(
    change: Change,
    action: string,
    subject: string,
    { dry_run, reason }: ChangeQuery,
    { name }: Identity,
  ): Promise<Deployed> {
    const actor = { name, reason };
    return this.store.apply({
      ...change,
      actor,
      dryRun: dry_run,
      onMade: (sql, { revision, added, changed, removed }) => {
        const pipelines = [...added, ...changed, ...removed].flatMap((key) => /^pipeline (.+)/.exec(key)?.[1] ?? []);
        return audit(sql, actor, action, subject, { revision, added, changed, removed }, pipelines);
      },
    });
  }
}
