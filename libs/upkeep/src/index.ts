export * from './backup/backup.reader.js';
export * from './backup/backup.writer.js';
export * from './compactor.js';
export * from './delta.checkpointer.js';
export * from './hold.store.js';
export * from './lake.sweeper.js';
export * from './upkeep.js';
export * from './lost.files.js';
