import { Body, Controller, Delete, Get, Inject, Post, Put, Query } from '@nestjs/common';
import type { Identity, RowAccess } from '@tidegate/access';
import { requireAsSeen, type Settings } from '@tidegate/core';
import { pageOfList } from '@tidegate/database';
import { RuleTrial, type TrialRequest } from '@tidegate/queries';
import { RuleReader } from '@tidegate/revisions';
import { SETTINGS } from '@tidegate/runtime';
import type { z } from 'zod';
import { Caller, CallerRows } from '../access/auth.guard.js';
import { How, NewName } from '../definitions/definition.params.js';
import { DefinitionWriter } from '../definitions/definition.writer.js';
import { type ChangeQuery, deployedSchema } from '../definitions/definitions.schemas.js';
import { editedReadOnlyFields, unlessNotFound, withWarnings } from '../definitions/ignored.fields.js';
import { Answers } from '../http/answers.decorator.js';
import { listOf } from '../http/common.schemas.js';
import { withQueryTimeLimit, Name, WhileConnected } from '../http/route.params.js';
import {
  pastRuleSchema,
  ruleChangeSchema,
  ruleFilterSchema,
  ruleRequestSchema,
  ruleViewSchema,
  trialRequestSchema,
  trialSchema,
} from './rules.schemas.js';

@Controller('rules')
export class RulesController {
  constructor(
    private readonly rules: RuleReader,
    private readonly trial: RuleTrial,
    private readonly writer: DefinitionWriter,
    @Inject(SETTINGS) private readonly settings: Settings,
  ) {}

  @Get()
  @Answers('viewer', "List the catalog's rules, with where each is used", listOf(ruleViewSchema))
  async listRules(@Query({ schema: ruleFilterSchema }) { tag, ...search }: z.output<typeof ruleFilterSchema>) {
    return pageOfList(await this.rules.list(tag), search, ({ name, tags }) => [name, ...tags].join(' '));
  }

  @Post('try')
  @Answers('rows', "Count what a new or changed rule would reject in today's data. It writes nothing.", trialSchema)
  tryRule(
    @Body({ schema: trialRequestSchema }) request: TrialRequest,
    @CallerRows() rows: RowAccess,
    @WhileConnected() signal: AbortSignal,
  ) {
    return withQueryTimeLimit(this.settings, signal, (timed) => this.trial.run(request, rows, timed));
  }

  @Get(':name')
  @Answers('viewer', 'Get a rule', ruleViewSchema)
  getRule(@Name() name: string) {
    return this.rules.get(name);
  }

  @Get(':name/versions')
  @Answers('viewer', "List a rule's versions, newest first", listOf(pastRuleSchema))
  async listRuleVersions(@Name() name: string) {
    return { items: await this.rules.history(name), next_cursor: null };
  }

  @Put(':name')
  @Answers('admin', 'Create or change a rule that the API owns. The next run of each pipeline uses it.', deployedSchema)
  async putRule(
    @NewName() name: string,
    @Body({ schema: ruleRequestSchema }) request: z.output<typeof ruleRequestSchema>,
    @Query({ schema: ruleChangeSchema }) { if_version, ...how }: z.output<typeof ruleChangeSchema>,
    @Caller() caller: Identity,
  ) {
    const { constraint, tags, description, dimension, ...readOnly } = request;
    const body = { constraint, tags, description: description ?? undefined, dimension };
    // A body with `version` is an answer of GET that was PUT back. Its `reason` is that of the version that it shows.
    const isPutBack = request.version !== undefined;
    const reasonInBody = isPutBack ? undefined : request.reason;
    const reason = how.reason ?? reasonInBody ?? undefined;
    if (!isPutBack) delete readOnly.reason;
    const edited = editedReadOnlyFields(readOnly, name, await unlessNotFound(this.rules.get(name)));
    const rule = { kind: 'rule', name, project: null, body } as const;
    const applied = await this.writer.put(rule, { ...how, reason }, caller, ({ rules }) => {
      const change = if_version === 0 ? `There is a rule ${name} already` : `Someone else has changed ${name}`;
      requireAsSeen(if_version, rules.get(name)?.version ?? 0, change);
    });
    return withWarnings(applied, edited);
  }

  @Delete(':name')
  @Answers('admin', 'Delete a rule. Its history stays.', deployedSchema)
  deleteRule(@Name() name: string, @How() how: ChangeQuery, @Caller() caller: Identity) {
    return this.writer.remove('rule', name, how, caller);
  }
}
