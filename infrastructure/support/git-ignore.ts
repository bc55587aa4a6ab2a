// Keeps ledgers, secrets and their key out of the repository that a folder happens to be in.
import { readdirSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { isSystemError } from './errors.js'

const FILE = '.gitignore'

/** All that ledgerbus puts in a folder that it is given, as patterns in which `*` is the only special character. */
const OWN_NAMES = [
  FILE,
  'ledger.db*',
  'ledger.lock',
  'projections.db*',
  'subscriber-logs*',
  'import.unfinished',
  'remote',
  'node.lock',
  'secrets',
  'secrets.key',
  '*.secret',
  '*.*.unfinished',
  'key.check',
  'ledger.id',
  'used-by.*',
]
const OWN_NAME = new RegExp(`^(${OWN_NAMES.join('|').replaceAll('.', '\\.').replaceAll('*', '.*')})$`)

const write = (folder: string, patterns: readonly string[]): void => {
  const file = join(folder, FILE)
  const lines = ['# Written by ledgerbus, because these files hold events and secrets.', ...patterns, '']
  try {
    writeFileSync(file, lines.join('\n'), { flag: 'wx', mode: 0o600 })
  } catch (error) {
    if (!isSystemError(error)) throw error
    // A full disk leaves an empty file, which the next start would take for the user's. Any other refusal is reported
    // by the first write that matters.
    if (error.syscall === 'write') rmSync(file, { force: true })
  }
}

export const ignoreNewFolder = (folder: string): void => write(folder, ['*'])

/**
 * A folder that was already there may be the user's, so it is left alone unless it holds only our files, or none. Even
 * then only our names are ignored, because the user may add files later.
 */
export const ignoreOwnFiles = (folder: string): void => {
  const names = readdirSync(folder)
  if (names.includes(FILE) || !names.every((name) => OWN_NAME.test(name))) return
  write(
    folder,
    OWN_NAMES.map((name) => `/${name}`),
  )
}
