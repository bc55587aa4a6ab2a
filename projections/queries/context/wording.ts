// The small parts that the sentences of every answer are made from.
import type { EventMetadata } from '../../../domain/event-sourcing/recorded.js'

export const by = ({ caller }: EventMetadata): string => (caller ? ` by ${caller.keyLabel}` : '')

export const plural = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? '' : 's'}`

/** The sentences of `text` that `said` does not already have. */
export const beyond = (said: string, text: string): string[] =>
  text.split(/(?<=\.) /).filter((sentence) => !said.includes(sentence))

export const sentences = (...parts: (string | false | undefined)[]): string => parts.filter(Boolean).join(' ')

export const eventsInWords = (count: number): string =>
  `${count.toLocaleString('en-US')} event${count === 1 ? '' : 's'}`

/** For quoted text, which may or may not end in one. */
export const withFullStop = (text: string): string => (text.endsWith('.') ? text : `${text}.`)
