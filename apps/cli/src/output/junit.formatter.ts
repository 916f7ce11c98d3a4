import { stripVTControlCharacters } from 'node:util';
import type { SuiteResult } from '@tidegate/testing';
import junit from 'junit-report-builder';
import { detailsOf } from './test.formatter.js';
import { printable } from './text.js';

/** The package's types say that its export is under `default`, and it is the module itself. */
const builders = junit as unknown as typeof junit.default;

/** The results as JUnit's XML, with a suite for each file. A wrong test is an error there. */
export function junitOf({ tests }: SuiteResult, sources: Readonly<Record<string, string>>): string {
  const builder = builders.newBuilder();
  for (const file of new Set(tests.map((each) => each.file))) {
    const suite = builder.testSuite().name(printable(file));
    for (const result of tests.filter((each) => each.file === file)) {
      const entry = suite
        .testCase()
        .className(printable(file))
        .file(printable(file))
        .name(printable(result.name))
        .time(Number(result.seconds.toFixed(3)));
      const [first] = result.problems;
      if (!first) continue;
      const details = stripVTControlCharacters(detailsOf(result, sources).join('\n'));
      if (result.state === 'wrong') entry.error(printable(first.message), first.code, details);
      else entry.failure(printable(first.message), first.code).stacktrace(details);
    }
  }
  return builder.build();
}
