import { randomUUID } from 'node:crypto'
import { link, readdir, readFile, rm, stat, writeFile } from 'node:fs/promises'
import { join } from 'node:path'
import { makeFolder, syncFolderOffThread } from '../../support/folders.js'
import type { BlobStore } from './encrypted-store.js'

const UNFINISHED = '.unfinished'

const ignoring = (code: string) => (error: NodeJS.ErrnoException) => {
  if (error.code === code) return undefined
  throw error
}

/** A folder of files that only their owner can read, each of which appears whole or not at all. */
export const openPrivateFolder = (path: string) => {
  makeFolder(path)
  const discard = (name: string) => rm(join(path, name), { force: true })

  const read = (name: string): Promise<Buffer | undefined> => readFile(join(path, name)).catch(ignoring('ENOENT'))

  /** Creates the files, and rejects rather than overwrite one. */
  const create = async (files: readonly (readonly [name: string, content: Buffer | string])[]): Promise<void> => {
    for (const [name, content] of files) {
      // Another process may be creating the same file.
      const unfinished = join(path, `${name}.${randomUUID()}${UNFINISHED}`)
      await writeFile(unfinished, content, { mode: 0o600, flush: true })
      await link(unfinished, join(path, name)).finally(() => rm(unfinished))
    }
    if (files.length > 0) await syncFolderOffThread(path)
  }

  return {
    path,
    names: (): Promise<string[]> => readdir(path),
    read,
    create,

    /** Creates the file unless it exists, and returns its content. Processes that race all get the same content. */
    async createIfAbsent(name: string, content: Buffer | string): Promise<Buffer> {
      if (!(await read(name))) await create([[name, content]]).catch(ignoring('EEXIST'))
      return readFile(join(path, name))
    },

    async remove(names: readonly string[]): Promise<void> {
      await Promise.all(names.map(discard))
      if (names.length > 0) await syncFolderOffThread(path)
    },

    /** Removes what a crash left half-written, at least that long ago. */
    async tidy(ageMs = -Infinity): Promise<void> {
      for (const name of (await readdir(path)).filter((each) => each.endsWith(UNFINISHED))) {
        const stats = await stat(join(path, name)).catch(ignoring('ENOENT'))
        if (stats && Date.now() - stats.mtimeMs >= ageMs) await discard(name)
      }
    },
  }
}

export type PrivateFolder = ReturnType<typeof openPrivateFolder>

// Each secret has a file of its own, so that erasing one never rewrites another.

const EXTENSION = '.secret'

const fileOf = (ref: string): string => {
  // References come from the ledger, which may have been made elsewhere.
  if (!/^[A-Za-z0-9-]+$/.test(ref)) throw new Error(`${JSON.stringify(ref)} is not a reference to a secret`)
  return ref + EXTENSION
}

export const blobStoreIn = (files: PrivateFolder): BlobStore => ({
  put: async (encrypted) => files.create(encrypted.map(([ref, bytes]) => [fileOf(ref), bytes])),
  get: async (ref) => files.read(fileOf(ref)),
  erase: async (refs) => files.remove(refs.map(fileOf)),
  refs: async () =>
    (await files.names()).filter((name) => name.endsWith(EXTENSION)).map((name) => name.slice(0, -EXTENSION.length)),
  nameOf: (ref) => join(files.path, fileOf(ref)),
  close: () => Promise.resolve(),
})
