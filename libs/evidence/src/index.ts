export { EvidenceBuilder } from './evidence.builder.js';
export { EvidenceModule, SystemTablesModule } from './evidence.module.js';
export { EVIDENCE_CONTENT_SECURITY_POLICY, evidencePage } from './evidence.page.js';
export type { Evidence } from './evidence.js';
export { findJob, type GraphTask, jobGraph } from './history/job.graph.js';
export { versionsOf, type VersionSummary } from './history/table.history.js';
export {
  gateCoverageOf,
  type Hold,
  type LineageNode,
  lineageOf,
  NODE_KINDS,
  viewsOf,
  type ViewSummary,
} from './history/table.lineage.js';
export { type ColumnLineage, columnLineageOf } from './history/column.lineage.js';
