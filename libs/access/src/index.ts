export { AccessModule } from './access.module.js';
export { grantOf, grantRequestSchema } from './grant.schema.js';
export { type Grant, type Identity, includesRole, type Role, ROLES } from './identity.js';
export { RowAccess } from './row.access.js';
export { isLogin, type Login, SESSION_DAYS, SessionStore } from './session.store.js';
export { OidcProvider } from './sso/oidc.provider.js';
export { hashOf, TokenStore } from './token.store.js';
