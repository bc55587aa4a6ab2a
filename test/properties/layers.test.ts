import { ESLint } from 'eslint'
import ts from 'typescript-eslint'
import { expect, test } from 'vitest'

// These files do not exist, so the rules that need a program's types are left out.
const eslint = new ESLint({ overrideConfig: ts.configs.disableTypeChecked })

const complaints = async (filePath, code) => {
  const [{ messages }] = await eslint.lintText(code, { filePath })
  return messages.map(({ ruleId }) => ruleId)
}

test.each([
  ['domain/support/a.ts', "export * from '../../projections/tables/tables.js'"],
  ['domain/aws/a.ts', "export * from '../../infrastructure/server.js'"],
  ['projections/tables/a.ts', "export * from '../../infrastructure/server/server.js'"],
  ['domain/support/a.ts', "export * from 'node:fs'"],
  ['domain/support/a.ts', "export * from 'undici'"],
  ['domain/support/a.ts', "export { randomUUID } from 'node:crypto'"],
  ['domain/support/a.ts', 'export const a = Date.now()'],
  ['domain/support/a.ts', 'export const a = new Date()'],
  ['projections/tables/a.ts', 'export const a = Math.random()'],
  ['domain/support/a.ts', 'export const a = process.env'],
  ['domain/support/a.ts', 'export const a = setTimeout'],
])('the linter refuses, in %s: %s', async (file, code) => {
  expect(await complaints(file, code)).toEqual([expect.stringMatching(/^no-restricted-/)])
  expect(await complaints('infrastructure/cli/a.ts', code)).toEqual([])
})

test.each([
  ['domain/delivery/a.ts', "export * from '../aggregates/subscriber/state.js'"],
  ['projections/ledger/a.ts', "import '../projections.js'"],
  ['infrastructure/storage/sqlite/a.ts', "export const a = import('../../server/server.js')"],
  ['infrastructure/loose.ts', 'export const a = 1'],
  ['domain/unlisted/a.ts', 'export const a = 1'],
])('the linter keeps the order of folders, in %s: %s', async (file, code) => {
  expect(await complaints(file, code)).toEqual(['ledgerbus/folder-order'])
})

test('a folder may import from one that comes before it', async () => {
  expect(await complaints('domain/aggregates/bus/a.ts', "export * from '../../delivery/view.js'")).toEqual([])
})
