import { closeSync, fsyncSync, mkdirSync, openSync, readdirSync, rmSync, writeFileSync } from 'node:fs'
import { open } from 'node:fs/promises'
import { dirname, join, resolve } from 'node:path'
import { isSystemError } from './errors.js'

/** Makes the names in a folder durable. Windows has no call for it. */
export const syncFolder = (folder: string): void => {
  if (process.platform === 'win32') return
  const descriptor = openSync(folder, 'r')
  try {
    fsyncSync(descriptor)
  } finally {
    closeSync(descriptor)
  }
}

/** Works like `syncFolder`, but does not block a server that is taking calls. */
export const syncFolderOffThread = async (path: string): Promise<void> => {
  if (process.platform === 'win32') return
  const handle = await open(path, 'r')
  await handle.sync().finally(() => handle.close())
}

/**
 * Makes a folder and any that lead to it, private to their owner and durable. Git ignores the folder itself, and not
 * those that lead to it, where the user may keep other things.
 */
export const makeFolder = (path: string): void => {
  const folder = resolve(path)
  const outermost = mkdirSync(folder, { recursive: true, mode: 0o700 })
  if (outermost === undefined) return ignoreOwnFiles(folder)
  ignoreNewFolder(folder)
  for (let made = folder; made.length >= outermost.length; made = dirname(made)) syncFolder(dirname(made))
}

// A .gitignore keeps ledgers, secrets and their key out of any repository that the folder happens to be in.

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

const ignoreNewFolder = (folder: string): void => write(folder, ['*'])

/**
 * Adds a .gitignore to an existing folder, if it holds only ledgerbus's files or none. The folder may be the user's, so
 * even then only those names are ignored, because the user may add files later.
 */
const ignoreOwnFiles = (folder: string): void => {
  const names = readdirSync(folder)
  if (names.includes(FILE) || !names.every((name) => OWN_NAME.test(name))) return
  write(
    folder,
    OWN_NAMES.map((name) => `/${name}`),
  )
}
