export * from './calendar.js';
export * from './definition.schema.js';
export * from './job.js';
export * from './definition.store.js';
export * from './definitions.js';
export { linkDefinitions } from './definitions.linker.js';
export * from './file-source.js';
export { describeFlow, fileRelation, type Shape } from './flow.describer.js';
export { reachable, sortByNeeds } from './graph.js';
export { type Checked, checkProject, PROJECT_FILE, readProject } from './project.reader.js';
export {
  bindQuery,
  type BoundQuery,
  type FilesInput,
  type Input,
  sourcesOf,
  type SystemInput,
  type TableInput,
} from './query.binder.js';
export { continuousJobName } from './continuous.linker.js';
export { type CatalogRule, dimensionOf, type Rule } from './rule.catalog.js';
export { SYSTEM_TABLES, type SystemTable } from './system.tables.js';
export { describeIssues } from './schema.issues.js';
