export { type Change, DefinitionStore, type Deployed, type Revision, linkChange } from './definition.store.js';
export { everyPipelineName, targetOf } from './revision.store.js';
export { RevisionsModule } from './revisions.module.js';
export { type PastRule, RuleReader, type RuleView } from './rule.reader.js';
export { changeOfProject, type ProjectFolder } from './project.change.js';
