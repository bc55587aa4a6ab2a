// Parses the value of `--ledger`. This file imports nothing heavy, because the command line's options use it.
import { OperatorError } from '../support/operator-error.js'

export const DEFAULT_LEDGER = '.ledgerbus'
const MEMORY_LEDGER = 'memory:'

/** A ledger in a store of its own, which several nodes may share. */
export interface Remote {
  readonly kind: 'postgres' | 'kurrentdb'
  readonly url: string
  /** The URL without its password, which is the only form to print. */
  readonly shown: string
}

type Location = Remote | { readonly kind: 'memory' } | { readonly kind: 'folder'; readonly folder: string }

const STORES = new Map<string, Remote['kind']>([
  ['postgres', 'postgres'],
  ['postgresql', 'postgres'],
  ['esdb', 'kurrentdb'],
  ['esdb+discover', 'kurrentdb'],
])

const CHOICES = `Give a folder, ${MEMORY_LEDGER}, postgres://… or esdb://…`

/** Removes passwords from a URL. It edits the text and may hide too much, as a badly escaped URL does not parse. */
export const withoutPasswords = (text: string): string =>
  text.replace(/(?<=[?&])\w*password=[^&]*&?/gi, '').replace(/(:\/+[^:/]*):.*@/s, '$1@')

/** Tells which kind of store a `--ledger` value names. Throws if it names none. */
export const locate = (text: string): Location => {
  if (text === MEMORY_LEDGER) return { kind: 'memory' }
  if (text === '') throw new OperatorError(`The ledger's location is empty. ${CHOICES}`)
  const [, scheme = '', slashes, rest = ''] = /^\s*([a-z][a-z0-9+:]*?):(\/\/|(?![a-z]+:\/\/))(.*)/is.exec(text) ?? []
  const kind = STORES.get(scheme)
  if (!kind && !slashes) return { kind: 'folder', folder: text }
  if (!kind) throw new OperatorError(`A ledger at ${scheme}:// is not supported. ${CHOICES}`)
  if (!slashes) throw new OperatorError(`The ledger's URL must start with ${scheme}://`)
  // Part of the password would be taken for the host or the database, and come back in an error.
  if (/[/?#].*@/s.test(rest))
    throw new OperatorError(
      "The ledger's URL has an @ after its host. In a password or a parameter, write / as %2F, ? as %3F, # as %23 and @ as %40.",
    )
  const url = text.trim()
  return { kind, url, shown: withoutPasswords(url) }
}

/** Works like `locate`, but refuses a ledger in memory. It is for work whose result must outlast the process. */
export const locateDurable = (text: string): Exclude<Location, { kind: 'memory' }> => {
  const location = locate(text)
  if (location.kind !== 'memory') return location
  throw new OperatorError('A ledger in memory would be lost at once. Give a folder or a URL.')
}
