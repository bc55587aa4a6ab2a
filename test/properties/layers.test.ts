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
  ['domain/a.ts', "export * from '../../projections/tables/tables.js'"],
  ['domain/bus/a.ts', "export * from '../../infrastructure/server.js'"],
  ['projections/a.ts', "export * from '../../infrastructure/server/server.js'"],
  ['domain/a.ts', "export * from 'node:fs'"],
  ['domain/a.ts', "export * from 'undici'"],
  ['domain/a.ts', "export { randomUUID } from 'node:crypto'"],
  ['domain/a.ts', 'export const a = Date.now()'],
  ['domain/a.ts', 'export const a = new Date()'],
  ['projections/a.ts', 'export const a = Math.random()'],
  ['domain/a.ts', 'export const a = process.env'],
  ['domain/a.ts', 'export const a = setTimeout'],
])('the linter refuses, in %s: %s', async (file, code) => {
  expect(await complaints(file, code)).toEqual([expect.stringMatching(/^no-restricted-/)])
  expect(await complaints('infrastructure/a.ts', code)).toEqual([])
})
