import path from 'node:path';
import { globMatcher } from '@tidegate/connectors';
import { type Place, required, sameName, shortName, suggest, TidegateError } from '@tidegate/core';
import {
  type Dataset,
  type Definitions,
  fileSourceOf,
  type Input,
  inputName,
  isGivenToProgram,
  runsProgram,
  tablesRead,
  withAncestors,
} from '@tidegate/definitions';
import { allDatasets, datasetNamed, givenNameOf, tableMeantBy } from '@tidegate/sandbox';
import { type Fixture, invalidTest, type TestCase } from './test.case.js';
import type { TestProject } from './test.project.js';

/** Rows that a test gives to an input in one step. */
export interface Given {
  step: number;
  fixture: Fixture;
  /** Where the test names one file of a source's folder: that file's path. */
  filePath?: string;
}

/** Which datasets a test runs, and where their inputs come from. */
export interface TestPlan {
  target: Dataset;
  /** The datasets between the given rows and the target, each after those that it reads. The target comes last. */
  datasets: Dataset[];
  /** The inputs that none of those datasets makes, each with what the test gives it. That can be nothing. */
  givens: Map<Input, Given[]>;
}

/** Follows the tested table's inputs upstream, as far as the test's given rows or the sources. */
export function planTest(project: TestProject, test: TestCase): TestPlan {
  const { definitions } = project;
  const target = datasetNamed(definitions, test.table, test.placeOf('table'));
  const written = test.steps.flatMap(({ given }, step) =>
    [...given].map(([key, fixture]) => ({ key: project.withVariables(key), step, fixture })),
  );
  const givenTo = (input: Input) =>
    written.flatMap(({ key, ...given }) => {
      const match = matchOf(definitions, key, input);
      return match ? [{ ...given, ...match }] : [];
    });

  const needed = new Set([target]);
  const givens = new Map<Input, Given[]>();
  // The loop also visits the datasets that are added while it runs.
  for (const dataset of needed) {
    // A test gives a program's output as rows, so it needs none of the program's inputs.
    for (const input of dataset.query.inputs.filter((each) => !isGivenToProgram(each))) {
      const given = givenTo(input);
      // A table that is given has run no rules, so its quarantine is empty unless that is given too.
      const isMade =
        input.kind === 'table' && given.length === 0 && givenTo({ ...input, quarantine: false }).length === 0;
      if (isMade) needed.add(required(definitions.datasets.get(input.table), `the dataset ${input.table}`));
      else givens.set(input, given);
    }
  }

  const used = new Set([...givens.values()].flat().map(({ fixture }) => fixture));
  const unused = written.find(({ fixture }) => !used.has(fixture));
  if (unused) throw unusedGiven(definitions, target, unused.key, unused.fixture.placeOf());
  return { target, datasets: allDatasets(definitions).filter((dataset) => needed.has(dataset)), givens };
}

/** Whether a key of `given` means this input and, if it names one of the input's files, which. */
function matchOf(definitions: Definitions, key: string, input: Input): Pick<Given, 'filePath'> | undefined {
  if (input.kind === 'table') {
    const inQuarantine = /^quarantine\(\s*(.+?)\s*\)$/i.exec(key)?.[1];
    const isMeant = tableMeantBy(inQuarantine ?? key, [...definitions.datasets.keys()]) === input.table;
    return isMeant && input.quarantine === (inQuarantine !== undefined) ? {} : undefined;
  }
  if (runsProgram(input) && namesProgram(definitions, key, input.source.name)) return {};
  const source = fileSourceOf(input);
  if (!source) return sameName(key, inputName(input)) ? {} : undefined;

  const written = tidied(key);
  const folder = tidied(source.path);
  if (written === folder) return {};
  const fitsFilter =
    source.pathGlobFilter === undefined || globMatcher(source.pathGlobFilter)(path.posix.basename(written));
  const isInside = written.startsWith(`${folder}/`) || globMatcher(folder)(written);
  return isInside && fitsFilter ? { filePath: key } : undefined;
}

/** A program can be given by its name alone, unless a table has that name too. */
function namesProgram({ datasets }: Definitions, key: string, program: string): boolean {
  return key === `read_program('${program}')` || (key === program && !tableMeantBy(key, [...datasets.keys()]));
}

const tidied = (location: string) => path.posix.normalize(location).replace(/(?<=.)\/$/, '');

/** The error for a key of `given` whose rows nothing would read. */
function unusedGiven(definitions: Definitions, target: Dataset, key: string, at: Place): TidegateError {
  const upstream = [...withAncestors(definitions, tablesRead(target))].flatMap(
    (table) => definitions.datasets.get(table) ?? [],
  );
  const inputs = [target, ...upstream].flatMap(({ query }) => query.inputs);
  const choices = [...new Set(inputs.map(givenNameOf))];
  const name = shortName(target.table);
  const matching = inputs.filter((input) => matchOf(definitions, key, input));
  if (matching.length > 0 && matching.every(isGivenToProgram))
    return invalidTest(`Only a program reads "${key}", and a test runs none. Give the program's rows instead.`, at);
  if (matching.length > 0)
    return invalidTest(
      `Nothing would read "${key}", since the test also gives the table that is made from it. Give one of them.`,
      at,
    );
  if (tableMeantBy(key, [...definitions.viewDatasets.keys()]))
    return invalidTest(
      `${key} is a view, which has no rows of its own. Give what it reads. ${name} is made from: ${choices.join(', ')}.`,
      at,
    );
  if (tableMeantBy(key, [...definitions.datasets.keys()]))
    return invalidTest(`${name} is not made from ${key}. It is made from: ${choices.join(', ')}.`, at);
  return new TidegateError(
    'unknown_table',
    `${name} is made from no table or source "${key}". ${suggest(key, choices)}`,
    { at },
  );
}
