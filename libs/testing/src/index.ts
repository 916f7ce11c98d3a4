export { testFileSchema } from './test.schema.js';
export { TestProject } from './test.project.js';
export { readTestFile } from './test.file.js';
export { recordTest } from './test.recorder.js';
export { TestRunner, type SuiteResult, type TestResult } from './test.runner.js';
export { type RowMismatch } from './expectations/row.checker.js';
export { type RowFault } from './expectations/row.matcher.js';
