import type { Place } from '@tidegate/core';
import { isScalar, visit } from 'yaml';
import { keysOf, YamlFile } from './yaml.file.js';

export const PROJECT_FILE = 'tidegate.yml';

/** The sections in which `${...}` is left as it is, since they are where variables get their values. */
const SECTIONS_THAT_SET_VARIABLES = ['variables', 'targets'];

/** A `tidegate.yml` that is well-formed YAML. */
export class ProjectFile extends YamlFile {
  /** Throws where the file is missing, too large, or not well-formed. */
  constructor(text: string | undefined) {
    super(PROJECT_FILE, text ?? '');
    if (text === undefined) this.findings.error('no_project', `A project needs a ${PROJECT_FILE}.`, undefined);
    this.findings.throwIfAny();
  }

  override toValues(): { variables?: unknown; targets?: unknown } | undefined {
    return super.toValues();
  }

  /** Replaces each `${name}` in the file's values. `$${name}` stands for that text itself. */
  fillVariables(variables: ReadonlyMap<string, string>, onUnknown: (name: string, at: Place) => void): void {
    visit(this.document, {
      Pair: (_key, pair, ancestors) => {
        const isSection = ancestors.length === 2;
        const setsVariables = isScalar(pair.key) && SECTIONS_THAT_SET_VARIABLES.includes(String(pair.key.value));
        return isSection && setsVariables ? visit.SKIP : undefined;
      },
      Scalar: (key, node, ancestors) => {
        if (key === 'key' || typeof node.value !== 'string') return;
        const keys = keysOf(ancestors);
        node.value = node.value.replace(/\$?\$\{([^}]*)\}/g, (whole, name: string) => {
          if (whole.startsWith('$$')) return whole.slice(1);
          if (takesSecrets(keys) && /^secret\.\w+$/.test(name)) return whole;
          if (!variables.has(name)) onUnknown(name, this.placeAt(node.range?.[0] ?? 0));
          return variables.get(name) ?? whole;
        });
      },
    });
  }
}

/** Whether the value under these keys may name a secret: in a destination, a connection, or the `env` of a command or a program. */
function takesSecrets(keys: readonly unknown[]): boolean {
  if (keys[0] === 'programs') return keys[2] === 'env';
  return keys[0] === 'destinations' || keys[0] === 'connections' || (keys[2] === 'tasks' && keys[4] === 'env');
}
