export { SandboxModule } from './sandbox.module.js';
export { whyOutOfReach } from './server/source.reach.js';
export {
  type Preview,
  type Diff,
  type InputRows,
  type PreviewRequest,
  type DiffRequest,
  type InputsRequest,
  type FolderRequest,
  TABLE_CHANGES,
  REBUILDS,
  type GateForecast,
  type TableDiff,
  type Rebuild,
} from './server/sandbox.request.js';
export { SandboxRunner } from './server/sandbox.runner.js';
export { type SandboxTools, SandboxBatch, reportOfError } from './sandbox.batch.js';
export { givenNameOf } from './server/input.sampler.js';
export { datasetNamed, allDatasets, defaultParameters, checkParameters } from './dataset.choice.js';
export { type SandboxTable, followedBy, rowsAppendedSince, wholeOf } from './sandbox.table.js';
