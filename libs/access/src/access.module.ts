import { Module } from '@nestjs/common';
import { DatabaseModule } from '@tidegate/database';
import { SessionStore } from './session.store.js';
import { GroupGrants } from './sso/group.grants.js';
import { OidcProvider } from './sso/oidc.provider.js';
import { TokenStore } from './token.store.js';

/** Who may call the API: tokens, single sign-on, and sessions. */
@Module({
  imports: [DatabaseModule],
  providers: [GroupGrants, OidcProvider, SessionStore, TokenStore],
  exports: [OidcProvider, SessionStore, TokenStore],
})
export class AccessModule {}
