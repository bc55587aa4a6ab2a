import { closeSync, fsyncSync, mkdirSync, openSync } from 'node:fs'
import { open } from 'node:fs/promises'
import { dirname, resolve } from 'node:path'
import { ignoreNewFolder, ignoreOwnFiles } from './git-ignore.js'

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

/** The same, for a server that is taking calls. */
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
