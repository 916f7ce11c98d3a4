export { Outbox, REMIND_AFTER_MS, type SendOptions } from './alert.outbox.js';
export { type Alert, type AlertFacts, newAlert, type Violation, withoutRows } from './alert.js';
export {
  type Actor,
  audit,
  type AuditEntry,
  lastAuditOfWeek,
  pagesOfAudit,
  readAudit,
  forgetAuditedEdits,
} from './audit.store.js';
export {
  type AlertDelivery,
  CLAIM_MS,
  claimDelivery,
  deleteOldDeliveries,
  DELIVERY_STATES,
  type DeliveryFilter,
  destinationsDue,
  destinationsToldOf,
  dismissDeliveries,
  listDeliveries,
  markDelivered,
  markUndelivered,
  postponeDestination,
  type Progress,
  pullBackDeliveries,
  renewClaim,
  requeueDeliveries,
  samplePendingAlerts,
  undelivered,
  forgetRowsInAlerts,
} from './delivery.store.js';
export {
  changeAndRecord,
  countOldEvents,
  deleteOldEvents,
  eventsOfRun,
  type NewEvent,
  pagesOfPipelineEvents,
  recordEvents,
  type StoredEvent,
  waiverEventsOf,
} from './event.store.js';
export type { LineageFact } from './entities/lineage-entry.entity.js';
export {
  claimOldestLineage,
  deleteOldLineage,
  type LineageEntry,
  postponeLineage,
  queueLineage,
  removeLineage,
  samplePendingLineage,
} from './lineage-outbox.store.js';
