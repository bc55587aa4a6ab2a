// Readers paste the manual's examples into TypeScript, so each is compiled as that, against the built package's types.
import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import ts from 'typescript'
import { expect, test } from 'vitest'

const ROOT = join(import.meta.dirname, '../../..')
const FOLDER = 'docs/examples/testing'
const read = (path) => readFileSync(join(ROOT, path), 'utf8')
const filesIn = (folder, extension) =>
  readdirSync(join(ROOT, folder)).flatMap((file) => (file.endsWith(extension) ? join(folder, file) : []))

/** What the short examples leave to the reader. */
const ASSUMED = `
  declare const assert: typeof import('node:assert/strict')
  declare const { expect, vi }: typeof import('vitest')
  declare const { startServer }: typeof import('ledgerbus')
  declare const { createTestBus }: typeof import('ledgerbus/testing')
  declare const { EventBridge }: typeof import('@aws-sdk/client-eventbridge')
  declare const { EventBridgeV2 }: typeof import('@aws-sdk/client-eventbridgev2')
  declare const { Pipes }: typeof import('@aws-sdk/client-pipes')
  declare const bus: Awaited<ReturnType<typeof createTestBus>>
  declare const events: InstanceType<typeof EventBridge>
  declare const handler: (event: unknown) => Promise<void>
  declare const Name: string, RoleArn: string, crmArn: string, lookupArn: string, queueArn: string
`

const EXAMPLES = filesIn(FOLDER, '.test.js').map((file) => [file.replace(/js$/, 'ts'), read(file)])

const usesLibrary = (code) => /from 'ledgerbus|createTestBus|startServer|\bbus\./.test(code)
const isQuoted = (code) => EXAMPLES.some(([, example]) => example.includes(code))

/** The tour is left out, because it only quotes files. */
const BLOCKS = ['README.md', ...filesIn('docs', '.md')]
  .filter((page) => page !== 'docs/tour.md')
  .flatMap((page) =>
    [...read(page).matchAll(/```[jt]s\n(.*?)```/gs)].map(([, code], at) => [`${page}.block-${at + 1}.ts`, code]),
  )
  .filter(([, code]) => usesLibrary(code) && !isQuoted(code))

/** Compiles the modules as if they were files of the project, and returns their errors. */
const errorsIn = (modules) => {
  const files = new Map(modules.map(([path, code]) => [join(ROOT, path), `${code}\nexport {}`]))
  files.set(join(ROOT, 'assumed.cts'), ASSUMED)
  const { options } = ts.convertCompilerOptionsFromJson(
    {
      strict: true,
      allowJs: true,
      noEmit: true,
      target: 'es2023',
      lib: ['es2023'],
      module: 'nodenext',
      moduleDetection: 'legacy',
      types: ['node'],
    },
    ROOT,
  )
  const host = Object.assign(ts.createCompilerHost(options), {
    jsDocParsingMode: ts.JSDocParsingMode.ParseNone,
    fileExists: (path) => files.has(path) || ts.sys.fileExists(path),
    readFile: (path) => files.get(path) ?? ts.sys.readFile(path),
  })
  const program = ts.createProgram([...files.keys()], options, host)
  return [...files.keys()]
    .map((path) => program.getSourceFile(path))
    .flatMap((file) => [...program.getSyntacticDiagnostics(file), ...program.getSemanticDiagnostics(file)])
    .map((diagnostic) => ts.formatDiagnostic(diagnostic, host))
}

test("the manual's examples of the library pass strict TypeScript, and a misuse does not", () => {
  const misuse = ['misuse.ts', "await createTestBus({ seed: 'one' })"]
  expect(BLOCKS.length).toBeGreaterThan(8)
  expect(errorsIn([...EXAMPLES, ...BLOCKS, misuse])).toEqual([expect.stringMatching(/^misuse\.ts.*TS2322/)])
})
