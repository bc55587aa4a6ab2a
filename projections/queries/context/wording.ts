// The small parts that the sentences of every answer are made from.
import type { EventMetadata } from '../../../domain/event-sourcing/recorded.js'

export const by = ({ caller }: EventMetadata): string => (caller ? ` by ${caller.keyLabel}` : '')

export const plural = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? '' : 's'}`

/** The sentences of `text` that `said` does not already have. */
export const sentencesNotIn = (said: string, text: string): string[] =>
  text.split(/(?<=\.) /).filter((sentence) => !said.includes(sentence))

export const sentences = (...parts: (string | false | undefined)[]): string => parts.filter(Boolean).join(' ')

export const eventsInWords = (count: number): string =>
  `${count.toLocaleString('en-US')} event${count === 1 ? '' : 's'}`

/** Ends quoted text with a full stop, unless it has one. */
export const withFullStop = (text: string): string => (text.endsWith('.') ? text : `${text}.`)
