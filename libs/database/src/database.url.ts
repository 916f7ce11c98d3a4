import { existsSync } from 'node:fs';
import { messageOf, systemCodeOf } from '@tidegate/core';

/** Where Debian and Alpine, Red Hat, and macOS keep the authorities that the system trusts. */
const SYSTEM_AUTHORITIES = [
  '/etc/ssl/certs/ca-certificates.crt',
  '/etc/pki/tls/certs/ca-bundle.crt',
  '/etc/ssl/cert.pem',
];

/** Node's codes for a certificate that leads to no trusted authority. */
const UNTRUSTED_CODES = [
  'DEPTH_ZERO_SELF_SIGNED_CERT',
  'SELF_SIGNED_CERT_IN_CHAIN',
  'UNABLE_TO_GET_ISSUER_CERT',
  'UNABLE_TO_GET_ISSUER_CERT_LOCALLY',
  'UNABLE_TO_VERIFY_LEAF_SIGNATURE',
];

/** The value that `pg` takes for a parameter of a URL, which is the last one given. */
function parameterOf(url: string, name: string): string | undefined {
  const start = url.indexOf('?');
  return start < 0 ? undefined : new URLSearchParams(url.slice(start)).getAll(name).at(-1);
}

/** The rest of the URL stays as it was written: `pg` accepts URLs that `URL` would refuse or spell differently. */
function withParameter(url: string, name: string, value: string): string {
  return `${url}${url.includes('?') ? '&' : '?'}${new URLSearchParams({ [name]: value }).toString()}`;
}

/** A URL whose sessions look for tables in `schema`, and keep any other `options` that it has. */
export function withSearchPath(url: string, schema: string): string {
  return withParameter(url, 'options', `${parameterOf(url, 'options') ?? ''} -c search_path=${schema}`.trim());
}

/**
 * A PostgreSQL URL as `pg` needs it, so that `verify-ca` and `sslrootcert=system` mean what they do in libpq.
 * Unlike in libpq, `prefer` and `require` check the certificate and its name, unless the URL has `uselibpqcompat=true`.
 */
export function toDriverUrl(url: string): string {
  const mode = parameterOf(url, 'sslmode');
  const authority = parameterOf(url, 'sslrootcert');
  if (authority === 'system') {
    // With no file, Node's own list is used.
    const file = [process.env.SSL_CERT_FILE ?? '', ...SYSTEM_AUTHORITIES].find((each) => existsSync(each)) ?? '';
    // Anyone can get a certificate from a public authority, so the name must be checked too.
    return withParameter(withParameter(url, 'sslrootcert', file), 'sslmode', mode === 'disable' ? mode : 'verify-full');
  }
  if (parameterOf(url, 'uselibpqcompat') === 'true') return url;
  if (mode === 'verify-ca' && authority) return withParameter(url, 'uselibpqcompat', 'true');
  const isCheckedFully = mode === 'prefer' || mode === 'require' || mode === 'verify-ca';
  return isCheckedFully ? withParameter(url, 'sslmode', 'verify-full') : url;
}

/** What to change in the URL, where a connection failed over TLS. Undefined for any other failure. */
export function tlsAdviceFor(error: unknown): string | undefined {
  const code = systemCodeOf(error) ?? '';
  const unchecked = 'To encrypt without any check, as psql does for "require", use sslmode=no-verify.';
  if (UNTRUSTED_CODES.includes(code))
    return `Name the server's authority in the URL, with sslmode=verify-ca&sslrootcert=FILE. ${unchecked}`;
  if (code === 'ERR_TLS_CERT_ALTNAME_INVALID')
    return `Connect by a name that the certificate has, or use sslmode=verify-ca&sslrootcert=FILE. ${unchecked}`;
  // `pg` gives this error no code.
  if (messageOf(error) === 'The server does not support SSL connections')
    return 'Turn on ssl in PostgreSQL, or use sslmode=disable.';
  return undefined;
}
