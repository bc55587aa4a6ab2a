// The commands that an answer suggests. Each can be pasted, and goes to the same ledger as the one that was run.
import { withoutPasswords } from '../storage/location.js'
import { DEFAULT_ENDPOINT } from './options/common.js'
import type { ReadOptions } from './inspect.js'

export type Source = Partial<ReadOptions>

const WRITERS = ['call', 'dismiss', 'redrive', 'resume', 'subscribe']

const quoted = (word: string): string => (/^[\w./:@-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`)

/** Only a server can write, and a ledger does not say which is its own. The default one may hold another ledger. */
const placeOf = ({ ledger, endpoint = DEFAULT_ENDPOINT }: Source, command: string): string[] => {
  if (ledger === undefined) return endpoint === DEFAULT_ENDPOINT ? [] : ['--endpoint', endpoint]
  return WRITERS.includes(command) ? ['--endpoint', 'URL'] : ['--ledger', withoutPasswords(ledger)]
}

export const suggestion = (source: Source, ...words: readonly string[]): string =>
  ['ledgerbus', ...words, ...placeOf(source, words[0] ?? '')].map(quoted).join(' ')
