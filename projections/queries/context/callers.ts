// Shows callers' names. Without access keys a name is whatever the caller gave, so an answer marks it as unverified.
import type { Caller } from '../../../domain/event-sourcing/recorded.js'

const NAMED_MAX = 5

/** Whether no access key vouched for the name. The server itself names an event source, and no key id has a slash. */
export const isUnverified = (caller: Caller | undefined): boolean =>
  caller !== undefined && !caller.verified && !caller.keyLabel.startsWith('event-source/')

/** Formats one caller's name. An answer with many names has one sentence from `unverifiedInWords` instead. */
export const callerName = (caller: Caller): string => `${caller.keyLabel}${isUnverified(caller) ? ' (unverified)' : ''}`

export const unverifiedAmong = (callers: readonly (Caller | undefined)[]): string[] => [
  ...new Set(callers.flatMap((caller) => (caller && isUnverified(caller) ? caller.keyLabel : []))),
]

export const unverifiedInWords = (names: readonly string[]): string | undefined => {
  if (names.length === 0) return undefined
  const more = names.length > NAMED_MAX ? ` and ${names.length - NAMED_MAX} more` : ''
  const list = names.slice(0, NAMED_MAX).join(', ') + more
  return names.length === 1
    ? `The name ${list} was not verified: no access key was checked, so anyone could have given it.`
    : `The names ${list} were not verified: no access key was checked, so anyone could have given them.`
}
