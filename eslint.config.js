import js from '@eslint/js'
import { builtinModules } from 'node:module'
import { dirname, relative, resolve, sep } from 'node:path'
import ts from 'typescript-eslint'

const impure = 'This layer is pure: take time, randomness and I/O as arguments.'

/** Rules for a layer that may use only the named packages and may not reach the layers above it. */
const pureLayer = (folder, above, { mayAwait = false } = {}) => ({
  files: [`${folder}/**/*.ts`],
  rules: {
    'no-restricted-imports': [
      'error',
      {
        paths: [{ name: 'node:crypto', allowImportNames: ['hash', 'createHmac', 'timingSafeEqual'], message: impure }],
        patterns: [
          { regex: `(^|/)(${above.join('|')})(/|$)`, message: 'Imports go infrastructure → projections → domain.' },
          {
            regex:
              '^(?!\\.|(croner|fp-ts|io-ts|fastest-levenshtein|jsonata|re2js|ipaddr\\.js|node:buffer|node:crypto)(/|$))',
            message: impure,
          },
          { regex: '^fp-ts/lib/(Console|Date|IO\\w*|Random|Task\\w*)\\.js$', message: impure },
        ],
      },
    ],
    'no-restricted-globals': [
      'error',
      ...['console', 'crypto', 'fetch', 'global', 'globalThis', 'performance', 'process', 'queueMicrotask']
        .concat(['setImmediate', 'setInterval', 'setTimeout', 'WebSocket'], mayAwait ? [] : ['Promise'])
        .map((name) => ({ name, message: impure })),
    ],
    'no-restricted-properties': [
      'error',
      { object: 'Date', property: 'now', message: impure },
      { object: 'Math', property: 'random', message: impure },
    ],
    'no-restricted-syntax': [
      'error',
      ...['NewExpression[callee.name="Date"][arguments.length=0]', 'CallExpression[callee.name="Date"]']
        .concat(['ImportExpression'], mayAwait ? [] : [':function[async=true]'])
        .map((selector) => ({ selector, message: impure })),
    ],
  },
})

/** In each layer, a file imports only from its own folder and those before it. `.` is the layer's root. */
const FOLDERS = {
  domain: [
    'support',
    'event-sourcing',
    'aws',
    'server',
    'pattern',
    'schedule',
    'publishing',
    'policy',
    'targets',
    'pipes',
    'delivery',
  ].concat(['undelivered', 'aggregates', 'aws-import', 'templates', 'declarations', '.']),
  projections: ['tables', 'projection', 'ledger', 'resources', 'delivery', 'metrics', 'projections', 'queries', 'laws'],
  infrastructure: [
    'support',
    'settings',
    'storage',
    'jsonata',
    'runtime',
    'bundles',
    'queries',
    'delivery',
    'pipes',
    'cluster',
    'api',
  ].concat([
    'templates',
    'declarations',
    'observability',
    'transfer',
    'client',
    'console',
    'server',
    'testing',
    'cli',
    '.',
  ]),
}

/** The only files at the root of a layer that are not named above. */
const ROOT_FILES = ['index', 'catalogue', 'stream-truncation', 'contents', 'erasure']

const placeOf = (file) => {
  const [layer, first = ''] = relative(import.meta.dirname, file).split(sep)
  const name = first.replace(/\.[jt]s$/, '')
  const folder = ROOT_FILES.includes(name) ? '.' : name
  return { layer, folder, rank: FOLDERS[layer]?.indexOf(folder) ?? -1 }
}

/** Keeps the folders of a layer free of cycles, and the root of a layer free of loose files. */
const folderOrder = {
  create(context) {
    const from = placeOf(context.filename)
    const checkImport = ({ source }) => {
      if (!String(source?.value).startsWith('.')) return
      const to = placeOf(resolve(dirname(context.filename), source.value))
      if (to.layer === from.layer && to.rank > from.rank)
        context.report({
          node: source,
          message: `${from.folder} comes before ${to.folder}, so it may not import from it.`,
        })
    }
    return {
      Program(node) {
        if (from.rank < 0) context.report({ node, message: 'Put this file in a folder that eslint.config.js lists.' })
      },
      'ImportDeclaration, ImportExpression, ExportAllDeclaration, ExportNamedDeclaration': checkImport,
    }
  },
}

export default ts.config(
  { ignores: ['dist', 'coverage'] },
  js.configs.recommended,
  ts.configs.recommended,
  {
    rules: {
      'no-undef': 'off',
      'no-restricted-imports': ['error', ...builtinModules.map((name) => ({ name, message: `Write node:${name}.` }))],
      '@typescript-eslint/no-unused-vars': ['error', { ignoreRestSiblings: true, argsIgnorePattern: '^_' }],
    },
  },
  {
    files: ['{domain,projections,infrastructure}/**/*.{ts,tsx}'],
    extends: [ts.configs.recommendedTypeCheckedOnly],
    plugins: { ledgerbus: { rules: { 'folder-order': folderOrder } } },
    languageOptions: { parserOptions: { projectService: true, tsconfigRootDir: import.meta.dirname } },
    rules: {
      'no-restricted-properties': [
        'error',
        {
          object: 'AbortSignal',
          property: 'any',
          message: 'On Node 20 it lets a timeout be collected. See signals.ts.',
        },
      ],
      'ledgerbus/folder-order': 'error',
      '@typescript-eslint/switch-exhaustiveness-check': ['error', { considerDefaultExhaustiveForUnions: true }],
    },
  },
  {
    files: ['infrastructure/console/browser/**/*.{ts,tsx}'],
    rules: {
      'no-restricted-globals': ['error', 'Buffer', 'process', 'localStorage', 'sessionStorage'],
      'no-restricted-syntax': [
        'error',
        {
          selector:
            ':matches(Identifier, JSXIdentifier)[name=/^(dangerouslySetInner|inner|outer|insertAdjacent)HTML$/]',
          message: 'Payloads are untrusted, so everything on a page is text.',
        },
      ],
    },
  },
  pureLayer('domain', ['projections', 'infrastructure']),
  pureLayer('projections', ['infrastructure']),
  // An investigation reads the ledger, but only through the port that it is handed.
  pureLayer('projections/{queries,laws}', ['infrastructure'], { mayAwait: true }),
  { ...pureLayer('projections', ['infrastructure'], { mayAwait: true }), files: ['projections/ledger/read-stream.ts'] },
)
