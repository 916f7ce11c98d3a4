/** Someone whom the provider has vouched for. This is stored as JSON, so its keys can't be renamed. */
export interface Person {
  /** A mail address or, failing that, `sso:` and the person's name at the provider. No token can have such a name. */
  account: string;
  /** What the audit log calls the person: the full name, if the provider gives one, and the account. */
  name: string;
  groups: string[];
}

const textOf = (claim: unknown) =>
  typeof claim === 'string' ? claim.replace(/[\p{Cc}<>]/gu, '').trim() || undefined : undefined;

/** The groups in a provider's claims. `claim` is a claim's name or, if there is none such, a path such as `realm_access.roles`. */
export function groupsIn(claims: Readonly<Record<string, unknown>>, claim: string): string[] | undefined {
  const inside = (value: unknown, key: string): unknown =>
    typeof value === 'object' && value !== null ? Reflect.get(value, key) : undefined;
  const found = claims[claim] ?? claim.split('.').reduce(inside, claims);
  if (found === undefined || found === null) return undefined;
  return [found].flat().filter((group) => typeof group === 'string');
}

export function personOf(claims: Readonly<Record<string, unknown>> & { sub: string }, groupsClaim: string): Person {
  // Some providers let people type any address, and then say that it isn't verified.
  const email = claims.email_verified === false ? undefined : textOf(claims.email);
  const account = email?.includes('@') ? email : `sso:${textOf(claims.preferred_username) ?? claims.sub}`;
  const fullName = textOf(claims.name);
  return {
    account,
    name: fullName ? `${fullName} <${account}>` : account,
    groups: groupsIn(claims, groupsClaim) ?? [],
  };
}
