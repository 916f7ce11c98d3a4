export { SandboxModule } from './sandbox.module.js';
export { whyOutOfReach } from './server/source.reach.js';
export { SandboxRunner } from './server/sandbox.runner.js';
export { type SandboxTools, SandboxBatch, reportOfError } from './sandbox.batch.js';
export { givenNameOf } from './server/input.sampler.js';
export { type SandboxTable, followedBy, rowsAppendedSince, wholeOf } from './sandbox.table.js';
export { allDatasets, datasetNamed, tableMeantBy } from './dataset.finder.js';
export {
  type Diff,
  type GateForecast,
  type InputRows,
  type Preview,
  type Rebuild,
  REBUILDS,
  TABLE_CHANGES,
  type TableDiff,
} from './server/sandbox.answers.js';
export type { DiffRequest, InputsRequest, PreviewRequest } from './server/sandbox.request.js';
export { checkParameters, parametersFor } from './parameters.js';
