import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { dirname, join } from 'node:path'
import { onTestFinished } from 'vitest'
import { noticeInWords } from '../../../domain/templates/set-up.js'
import { readSetUp } from '../../../infrastructure/templates/read-set-up.js'

export const home = { account: '000000000000', region: 'us-east-1' }
export const arn = (service, resource) => `arn:aws:${service}:us-east-1:000000000000:${resource}`
export const pending = (kind, name) => arn('events', `${kind}/${name}/pending000000000000000000`)

/** Writes files to a folder named `shop`, which is removed after the test. An object is written as JSON. */
export const folderWith = (files) => {
  const parent = mkdtempSync(join(tmpdir(), 'ledgerbus-sources-'))
  onTestFinished(() => rmSync(parent, { recursive: true }))
  const folder = join(parent, 'shop')
  mkdirSync(folder)
  for (const [name, contents] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true })
    const isWritten = typeof contents === 'string' || Buffer.isBuffer(contents)
    writeFileSync(join(folder, name), isWritten ? contents : JSON.stringify(contents, null, 1))
  }
  return folder
}

/** Reads sources in a folder. Notices come in words, and `request` has each resource's members by its logical id. */
export const readIn = (folder, sources, options = {}) => {
  const paths = sources.map((name) => join(folder, name))
  const { left = [], right } = readSetUp(paths, { home, env: {}, ...options })
  const inWords = (notices = []) => notices.map((notice) => noticeInWords(notice).replaceAll(`${folder}/`, ''))
  const own = right?.resources.filter(({ kind, isImplied }) => kind !== 'busPolicies' && !isImplied) ?? []
  return {
    ...right,
    errors: inWords(left),
    warnings: inWords(right?.warnings),
    skipped: inWords(right?.skipped),
    resource: Object.fromEntries(own.map((each) => [each.origin.logicalId, each])),
    request: Object.fromEntries(own.map((each) => [each.origin.logicalId, each.members])),
  }
}

/** Reads one template, given as text, or several files, given by name. */
export const read = (files, { sources, ...options } = {}) => {
  const named = typeof files === 'string' ? { 't.yaml': files.replace(/^\n/, '') } : files
  return readIn(folderWith(named), sources ?? Object.keys(named), options)
}

/** A template whose first resource, at line 2, is a rule with these properties. The rest follows it at line 3. */
export const ruleWith = (properties, rest = '') =>
  `Resources:\n  Rule: {Type: AWS::Events::Rule, Properties: {${properties}}}\n${rest.replace(/^\n/, '')}`
