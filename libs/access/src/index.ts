export { AccessModule } from './access.module.js';
export { type Identity, type Role, ROLES, includesRole } from './identity.js';
export { SESSION_DAYS, SessionStore } from './session.store.js';
export { hashOf, TokenStore } from './token.store.js';
