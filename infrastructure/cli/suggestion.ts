// The commands that an answer suggests. Each can be pasted, and goes to the same ledger as the one that was run.
import { withoutPasswords } from '../storage/location.js'
import { DEFAULT_ENDPOINT } from './options/common.js'
import type { ReadOptions } from './long-work.js'

export type Source = Partial<ReadOptions>

const WRITERS = ['call', 'dismiss', 'erase', 'redrive', 'resume', 'subscribe', 'unsubscribe', 'update']

const quoted = (word: string): string => (/^[\w./:@-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`)

/**
 * Returns the flags that select the same ledger. A write needs a server, and a ledger does not say which server is its
 * own, so the suggestion then has a placeholder: the default server may hold another ledger.
 */
const sourceFlags = ({ ledger, endpoint = DEFAULT_ENDPOINT }: Source, command: string): string[] => {
  if (ledger === undefined) return endpoint === DEFAULT_ENDPOINT ? [] : ['--endpoint', endpoint]
  return WRITERS.includes(command) ? ['--endpoint', 'URL'] : ['--ledger', withoutPasswords(ledger)]
}

export const suggestion = (source: Source, ...words: readonly string[]): string =>
  ['ledgerbus', ...words, ...sourceFlags(source, words[0] ?? '')].map(quoted).join(' ')
