export { AlertCourier } from './alert.courier.js';
export { AlertsModule } from './alerts.module.js';
export { postJson, Refusal } from './http.sender.js';
