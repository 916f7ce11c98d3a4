import { nearest } from './names.js';

const PREFIX = 'TIDEGATE_';

/** Names that have our prefix for a good reason, although `readSettings` doesn't read them. */
const NOT_SETTINGS = [
  /^TIDEGATE_SECRET_\w+$/,
  // What a command task is given. It may call `tidegate` itself.
  /^TIDEGATE_(?:RUN_ID|INPUT|OUTPUT|STATE|VALUES|PARAM_\w+)$/,
  // For docker-compose.yml, and for the project's own tests.
  /^TIDEGATE_(?:DATA|TEST_\w+)$/,
  // Kubernetes sets these for each Service whose name starts with "tidegate".
  /_SERVICE_(?:HOST|PORT)|_PORT_\d+_(?:TCP|UDP)/,
];

/** A warning for each variable that looks like a setting and isn't one. `known` are the settings' names, without the prefix. */
export function describeUnknownSettings(
  env: Readonly<Record<string, string | undefined>>,
  known: ReadonlySet<string>,
): string[] {
  return Object.entries(env).flatMap(([name, value]) => {
    if (!value || !name.toUpperCase().startsWith(PREFIX)) return [];
    const rest = name.slice(PREFIX.length);
    const isSetting = name.startsWith(PREFIX) && known.has(rest);
    const isServiceAddress = name.endsWith('_PORT') && value.startsWith('tcp://');
    if (isSetting || isServiceAddress || NOT_SETTINGS.some((pattern) => pattern.test(name))) return [];

    const meant = meantBy(rest, known);
    const hint = meant ? `Did you mean ${PREFIX}${meant}?` : 'docs/reference/settings.md lists the settings.';
    // The value may be a secret, so it is left out.
    return [`${name} is not a setting, and has no effect. ${hint}`];
  });
}

/** The setting that an unknown name is most likely a slip for. Both are without the prefix. */
function meantBy(written: string, known: ReadonlySet<string>): string | undefined {
  const [first = '', ...others] = written.split('_');
  if (others.length > 0 && nearest(first, ['SECRET'])) return ['SECRET', ...others].join('_');
  const upper = written.toUpperCase();
  return nearest(written, known) ?? [...known].find((name) => name.includes(upper) || upper.startsWith(name));
}
