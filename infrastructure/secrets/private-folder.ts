import { link, mkdir, open, readdir, readFile, rm, writeFile } from 'node:fs/promises'
import { dirname, join } from 'node:path'

const UNFINISHED = '.unfinished'

/** A file's name is durable only once its folder is synced. Windows can neither do that nor needs to. */
const syncFolder = async (path: string): Promise<void> => {
  if (process.platform === 'win32') return
  const handle = await open(path, 'r')
  await handle.sync().finally(() => handle.close())
}

/** A folder of files that only their owner can read, each of which appears whole or not at all. */
export const openPrivateFolder = async (path: string) => {
  if (await mkdir(path, { recursive: true, mode: 0o700 })) await syncFolder(dirname(path))
  const discard = (name: string) => rm(join(path, name), { force: true })

  return {
    names: (): Promise<string[]> => readdir(path),

    read: (name: string): Promise<Buffer | undefined> =>
      readFile(join(path, name)).catch((error: NodeJS.ErrnoException) => {
        if (error.code === 'ENOENT') return undefined
        throw error
      }),

    /** Rejects rather than overwrite a file. */
    async create(files: readonly (readonly [name: string, content: Buffer | string])[]): Promise<void> {
      for (const [name, content] of files) {
        const unfinished = join(path, name + UNFINISHED)
        await writeFile(unfinished, content, { mode: 0o600, flush: true })
        await link(unfinished, join(path, name)).finally(() => rm(unfinished))
      }
      if (files.length > 0) await syncFolder(path)
    },

    async remove(names: readonly string[]): Promise<void> {
      await Promise.all(names.map(discard))
      if (names.length > 0) await syncFolder(path)
    },

    /** Removes what a crash left half-written. */
    async tidy(): Promise<void> {
      await Promise.all((await readdir(path)).filter((name) => name.endsWith(UNFINISHED)).map(discard))
    },
  }
}

export type PrivateFolder = Awaited<ReturnType<typeof openPrivateFolder>>
