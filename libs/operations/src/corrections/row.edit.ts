import { counted, listed, required, sameName, shortName, TidegateError } from '@tidegate/core';
import { columnNamed } from '@tidegate/definitions';
import type { Batch, Read } from '@tidegate/engine';
import { columnsOfRole, type DataFile, dataOfFiles, type Operation } from '@tidegate/lake';
import {
  asInput,
  erasuresOf,
  hasErasedValue,
  isAbove,
  judgedPartOf,
  type PickedRows,
  pickRows,
  queryAsInput,
  queryOver,
  readPicked,
  type Removal,
  rowsLeft,
  selectOf,
  traceWith,
} from '@tidegate/pipelines';
import type { Rule } from '@tidegate/rules';
import {
  callOf,
  type Column,
  type ColumnSpec,
  containsKind,
  type Expression,
  findColumn,
  flatten,
  judgesEachRowAlone,
  parseExpression,
  type SelectItem,
} from '@tidegate/sql';
import { rulesOnEdits } from '../edit.rules.js';
import { editedColumns, refuseErasedValues } from '../edited.columns.js';
import type { CorrectRequest } from '../operation.request.js';
import type { Subject } from '../table.operator.js';

/** The rows of a correction, once the table's rules have passed them. */
export interface EditedRows {
  files: DataFile[];
  rules: Operation['rules'];
}

/** A person's condition and edits, applied to the rows of one version. */
export class RowEdit {
  readonly columns: Column[];
  private readonly items: ReturnType<typeof editedColumns>;
  /** The columns that are computed from the others. The events of AUTO CDC have none. */
  private readonly generated: ColumnSpec[];

  constructor(
    private readonly subject: Subject,
    private readonly request: CorrectRequest,
  ) {
    const { dataset, previous } = subject;
    this.columns = columnsOfRole(previous, judgedPartOf(previous));
    this.items = editedColumns(this.columns, request.set ?? {});
    this.generated = dataset.cdc ? [] : dataset.declared.filter(({ generated }) => generated);
    const generatedEdit = this.generated.find(({ name }) => this.isSet(name));
    if (generatedEdit) {
      const message = `"${generatedEdit.name}" is generated. Set the columns that it is made from, and it follows.`;
      throw new TidegateError('invalid_request', message);
    }
  }

  /** The rows that meet the condition. Those that the edits would leave as they are stay out, and so stay as they are downstream. */
  async pick(): Promise<PickedRows> {
    const { tools, previous } = this.subject;
    const where = parseExpression(this.request.where, 'where');
    // The check finds a wrong column even where no file is read.
    const none = { t: asInput(dataOfFiles(this.columns, [])) };
    await tools.engine.query(queryOver('SELECT 1 FROM t', none, { where }), 1, tools.options);

    const edits = this.items.flatMap(({ alias, expression }) =>
      alias !== undefined && this.isSet(alias) ? { alias, expression } : [],
    );
    // Maps can't be compared, so a row whose map is set always counts as changed.
    const hasMap = edits.some(({ alias }) =>
      containsKind(required(findColumn(this.columns, alias), 'a column').type, 'map'),
    );
    const [first, ...others] = edits.map(({ alias, expression }) =>
      callOf('not', callOf('<=>', expression, columnNamed(alias, expression.at))),
    );
    if (!first || hasMap) return pickRows(tools, previous, judgedPartOf(previous), { where });
    const differs = others.reduce((any, each) => callOf('or', any, each), first);
    // An edit may fail on a row that the condition leaves out, so it is tried only on the others.
    const changes = callOf('if', where, differs, parseExpression('false', 'set'));
    return pickRows(tools, previous, judgedPartOf(previous), { where: callOf('and', where, changes) });
  }

  /** Writes the edited rows. It throws if a rule would drop one of them, or fail. */
  async write(picked: PickedRows, removal: Removal): Promise<EditedRows> {
    const { dataset, previous, paths, tools } = this.subject;
    // Edited rows are no typical batch, so the rules on whole batches don't judge them.
    const rules = rulesOnEdits(dataset).filter(({ test }) => test.kind === 'row' || test.kind === 'unique');
    const needsStoredRows = !rules.every(judgesEachRowAlone);
    await tools.lake.folder.prepare(dataset.table);
    const batch: Batch = {
      ...(await this.read(picked)),
      expectations: rules.map((rule) => ({ ...rule, action: 'warn', failAbove: null })),
      columns: this.columns,
      existing: needsStoredRows ? await rowsLeft(tools, previous, picked.part, removal) : undefined,
      isComparedWithExisting: true,
      isErased: hasErasedValue(await erasuresOf(tools.database, dataset.table), this.columns),
      output: { data: dataset.cdc ? paths.changes : paths.data },
    };
    const { violations, data, rowsErased } = await tools.engine.runBatch(batch, tools.options);
    refuseErasedValues(dataset.table, rowsErased, 'correction_rejected');
    const failedOf = (rule: Rule) => violations[rules.indexOf(rule)] ?? 0;

    const isBroken = (rule: Rule) =>
      rule.action === 'warn'
        ? isAbove(rule.failAbove, failedOf(rule), Math.max(previous.total_rows, picked.count))
        : failedOf(rule) > 0;
    const broken = rules
      .filter((rule) => isBroken(rule) && this.mayChangeVerdictOf(rule))
      .map((rule) => `${rule.name} in ${counted(failedOf(rule), 'row')}`);
    if (broken.length > 0) {
      const message = `The corrected rows would break ${listed(broken)}, so nothing was changed in ${shortName(dataset.table)}. Set values that pass, or use --delete.`;
      throw new TidegateError('correction_rejected', message);
    }
    return {
      files: data,
      rules: rules.map((rule) => ({
        name: rule.name,
        condition: rule.text,
        version: rule.version,
        passed: picked.count - failedOf(rule),
        failed: failedOf(rule),
      })),
    };
  }

  private async read(picked: PickedRows): Promise<Read> {
    const { tools, previous } = this.subject;
    const edited = await readPicked(tools, previous, picked, traceWith('t', { id: 'NULL', replaces: 'true' }));
    selectOf(edited).items.unshift(...this.items);
    if (this.generated.length === 0) return edited;

    const how = { traced: true, parameters: tools.options.parameters };
    const read = queryOver('SELECT _tidegate_trace FROM t', { t: queryAsInput(edited) }, how);
    const at = { file: 'set', line: 1, column: 1 };
    const items = this.columns.map(({ name, type }): SelectItem => {
      const operand = findColumn(this.generated, name)?.generated ?? columnNamed(name, at);
      return { kind: 'expression', expression: { kind: 'cast', operand, to: type, orNull: false, at }, alias: name };
    });
    selectOf(read).items.unshift(...items);
    return read;
  }

  /** A row that was let in with a waiver, or before a rule existed, can still be corrected in its other columns. */
  private mayChangeVerdictOf({ test }: Rule): boolean {
    if (test.kind !== 'row' || test.readsBatch) return true;
    const isEdited = (name: string) => this.isSet(name) || findColumn(this.generated, name) !== undefined;
    const isPlain = ({ kind }: Expression) => ['column', 'literal', 'call', 'cast'].includes(kind);
    return flatten(test.condition).some(
      (node) => !isPlain(node) || (node.kind === 'column' && node.parts.some(isEdited)),
    );
  }

  private isSet(column: string): boolean {
    return Object.keys(this.request.set ?? {}).some((name) => sameName(name, column));
  }
}
