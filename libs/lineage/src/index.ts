export { LineageCourier } from './lineage.courier.js';
export { LineageModule } from './lineage.module.js';
