import js from '@eslint/js';
import { defineConfig } from 'eslint/config';
import reactHooks from 'eslint-plugin-react-hooks';
import tseslint from 'typescript-eslint';

import { layerOf, LAYERS } from './scripts/layers.js';

/** The libraries that `tidegate check` loads, and the others that are no Nest modules. Nest and TypeORM are slow to load. */
const PLAIN_LIBRARIES = ['core', 'authoring', 'sql', 'storage', 'connectors', 'rules', 'definitions', 'client'];
const MODULE_LIBRARIES = LAYERS.flat().filter((library) => !PLAIN_LIBRARIES.includes(library));

/** Each outside technology, and the only libraries and apps that may import it. */
const TECHNOLOGIES = [
  { group: ['@nestjs/common', '@nestjs/core'], users: [...MODULE_LIBRARIES, 'api', 'worker', 'cli'] },
  { group: ['@nestjs/platform-express', '@nestjs/swagger', 'express'], users: ['api'] },
  { group: ['@nestjs/bullmq', 'bullmq'], users: ['queue', 'worker'] },
  { group: ['ioredis'], users: ['queue'] },
  { group: ['typeorm'], users: MODULE_LIBRARIES },
  { group: ['@electric-sql/*'], users: ['database'] },
  { group: ['pg', 'pg-copy-streams'], users: ['database', 'queue', 'connectors'] },
  { group: ['@aws-sdk/*'], users: ['storage'] },
  { group: ['@opentelemetry/*'], users: ['runtime'] },
  { group: ['openid-client'], users: ['access'] },
  { group: ['@duckdb/*'], users: ['engine', 'database'] },
];

const NO_IO = { regex: '^node:(?!crypto$|path$|zlib$)', message: 'This code is pure: it does no I/O.' };

function importRules(library, ...more) {
  const above = LAYERS.slice(0, layerOf(library) + 1).flatMap((libraries) =>
    libraries.map((name) => `@tidegate/${name}`),
  );
  const patterns = [
    ...(above.length > 0 ? [{ group: above, message: 'Imports point down the layers of docs/architecture.md.' }] : []),
    ...TECHNOLOGIES.filter(({ users }) => !users.includes(library)).map(({ group, users }) => ({
      group,
      message: `Only these may import this: ${users.join(', ')}.`,
    })),
    library === 'cli'
      ? { regex: '^\\.\\./.*/libs/', message: 'Import a library by its name.' }
      : { regex: '^\\.\\./.*/src/', message: 'Import a library by its name. Only the command imports other apps.' },
    ...more,
  ];
  return { 'no-restricted-imports': ['error', { patterns }] };
}

const storeImports = {
  allowTypeImports: true,
  regex: '^@tidegate/(database|queue|events)$|\\.(store|runner)\\.js$',
  message: 'A policy decides from its arguments alone.',
};

export default defineConfig(
  { ignores: ['dist/', '**/schema.d.ts'] },
  js.configs.recommended,
  {
    files: ['**/*.{ts,tsx,cts}'],
    extends: [tseslint.configs.strictTypeChecked],
    languageOptions: { parserOptions: { projectService: true, tsconfigRootDir: import.meta.dirname } },
    rules: {
      eqeqeq: 'error',
      '@typescript-eslint/consistent-type-imports': ['error', { disallowTypeAnnotations: false }],
      '@typescript-eslint/no-confusing-void-expression': ['error', { ignoreArrowShorthand: true }],
      '@typescript-eslint/no-extraneous-class': ['error', { allowWithDecorator: true }],
      '@typescript-eslint/no-unused-vars': ['error', { ignoreRestSiblings: true, argsIgnorePattern: '^_' }],
      '@typescript-eslint/restrict-template-expressions': ['error', { allowNumber: true, allowBoolean: true }],
    },
  },
  // Nest declares its options as classes, and takes them as plain objects.
  {
    files: ['apps/api/**/*.ts', 'libs/runtime/src/process.starter.ts'],
    rules: { '@typescript-eslint/no-unsafe-class-instance-assignment': 'off' },
  },
  ...['api', 'worker', 'cli'].map((app) => ({ files: [`apps/${app}/**/*.ts`], rules: importRules(app) })),
  {
    files: ['apps/console/**/*.{ts,tsx}'],
    extends: [reactHooks.configs.flat.recommended],
    rules: importRules('', {
      group: ['@tidegate/*', 'node:*'],
      message: 'The console knows the server only by its API.',
    }),
  },
  ...LAYERS.flat().flatMap((library) => [
    { files: [`libs/${library}/**/*.ts`], rules: importRules(library, ...(library === 'sql' ? [NO_IO] : [])) },
    { files: [`libs/${library}/**/*.policy.ts`], rules: importRules(library, NO_IO, storeImports) },
  ]),
  {
    // Tests need no annotations, and read JSON as it comes.
    files: ['test/**/*.ts', 'bench/**/*.ts', '**/*.test.ts'],
    rules: Object.fromEntries(
      [
        'no-explicit-any',
        'no-non-null-assertion',
        'no-unsafe-argument',
        'no-unsafe-assignment',
        'no-unsafe-call',
        'no-unsafe-member-access',
        'no-unsafe-return',
        'restrict-plus-operands',
      ].map((rule) => [`@typescript-eslint/${rule}`, 'off']),
    ),
  },
);
