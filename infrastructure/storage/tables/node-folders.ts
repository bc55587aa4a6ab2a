// A remote ledger's projections stay on each node's own disk, in a numbered folder that the node holds locked.
import { hash } from 'node:crypto'
import { existsSync, readdirSync, statSync } from 'node:fs'
import { join, resolve } from 'node:path'
import { causeOf } from '../../support/errors.js'
import { makeFolder } from '../../support/folders.js'
import { DEFAULT_LEDGER, type Remote } from '../location.js'
import { OperatorError } from '../../support/operator-error.js'
import { tryLock } from '../sqlite.js'
import { PROJECTIONS_FILE } from './table-store.js'

const VARIABLE = 'LEDGERBUS_PROJECTIONS'

export interface NodeFolder {
  readonly folder: string
  readonly release: () => void
}

/** Names the folder for a URL. A new ledger at the same URL is safe, since projections are checked before use. */
const homeOf = ({ kind, shown }: Remote): string =>
  resolve(process.env[VARIABLE] || join(DEFAULT_LEDGER, 'remote'), `${kind}-${hash('sha256', shown).slice(0, 16)}`)

const foldersOf = (remote: Remote): string[] => {
  const home = homeOf(remote)
  return (existsSync(home) ? readdirSync(home) : [])
    .filter((name) => /^\d+$/.test(name))
    .map((name) => join(home, name))
}

const tryClaim = (folder: string): NodeFolder | undefined => {
  try {
    makeFolder(folder)
    const release = tryLock(join(folder, 'node.lock'))
    return release && { folder, release }
  } catch (cause) {
    throw new OperatorError(
      `Cannot keep projections in ${folder}: ${causeOf(cause)}. Set ${VARIABLE} to a folder on a local disk.`,
      { cause },
    )
  }
}

/** Locks the first free folder, so that a restarted node reuses the projections that it, or a neighbour, left. */
export const claimNodeFolder = (remote: Remote): NodeFolder => {
  for (let number = 1; ; number++) {
    const claimed = tryClaim(join(homeOf(remote), String(number)))
    if (claimed) return claimed
  }
}

/** Locks every node's folder, and at least one. Throws if a node holds any. */
export const claimEveryNodeFolder = (remote: Remote): NodeFolder[] => {
  const claims = [...new Set([join(homeOf(remote), '1'), ...foldersOf(remote)])].map(tryClaim)
  if (claims.every((claim) => claim !== undefined)) return claims
  for (const claim of claims) claim?.release()
  throw new OperatorError(`The ledger at ${remote.shown} is in use by another ledgerbus. Stop every node first.`)
}

const savedAtMs = (file: string): number =>
  Math.max(...[file, `${file}-wal`].map((each) => statSync(each, { throwIfNoEntry: false })?.mtimeMs ?? 0))

/** Returns the path of the projections that were saved last, which a reader can start from. The file need not exist. */
export const newestProjections = (remote: Remote): string =>
  foldersOf(remote)
    .map((folder) => join(folder, PROJECTIONS_FILE))
    .sort((a, b) => savedAtMs(b) - savedAtMs(a))[0] ?? join(homeOf(remote), '1', PROJECTIONS_FILE)
