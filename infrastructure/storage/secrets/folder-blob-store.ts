// One file for each secret, so that erasing one never rewrites another.
import { join } from 'node:path'
import type { PrivateFolder } from './private-folder.js'
import type { BlobStore } from './encrypted-store.js'

const EXTENSION = '.secret'

const fileOf = (ref: string): string => {
  // References come from the ledger, which may have been made elsewhere.
  if (!/^[A-Za-z0-9-]+$/.test(ref)) throw new Error(`${JSON.stringify(ref)} is not a reference to a secret`)
  return ref + EXTENSION
}

export const blobStoreIn = (files: PrivateFolder): BlobStore => ({
  put: async (sealed) => files.create(sealed.map(([ref, bytes]) => [fileOf(ref), bytes])),
  get: async (ref) => files.read(fileOf(ref)),
  erase: async (refs) => files.remove(refs.map(fileOf)),
  refs: async () =>
    (await files.names()).filter((name) => name.endsWith(EXTENSION)).map((name) => name.slice(0, -EXTENSION.length)),
  nameOf: (ref) => join(files.path, fileOf(ref)),
  close: () => Promise.resolve(),
})
