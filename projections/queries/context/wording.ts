// The small parts that the sentences of every answer are made from.
import type { EventMetadata } from '../../../domain/event-sourcing/recorded.js'
import type { DomainEvent } from '../../../domain/catalogue.js'

export const by = ({ caller }: EventMetadata): string => (caller ? ` by ${caller.keyLabel}` : '')

export const plural = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? '' : 's'}`

/** The sentences of `text` that `said` does not already have. */
export const sentencesNotIn = (said: string, text: string): string[] =>
  text.split(/(?<=\.) /).filter((sentence) => !said.includes(sentence))

export const sentences = (...parts: (string | false | undefined)[]): string => parts.filter(Boolean).join(' ')

export const eventsInWords = (count: number, noun = 'event'): string =>
  `${count.toLocaleString('en-US')} ${noun}${count === 1 ? '' : 's'}`

/** Ends quoted text with a full stop, unless it has one. */
export const withFullStop = (text: string): string => (text.endsWith('.') ? text : `${text}.`)

/** A table of what some types of domain event did. A row is a function where the words depend on the event. */
export type Phrases = {
  readonly [Event in DomainEvent as Event['type']]?: string | ((event: Event) => string)
}

export const phraseFor = (phrases: Phrases, event: DomainEvent): string | undefined => {
  const phrase = phrases[event.type] as string | ((event: DomainEvent) => string) | undefined
  return typeof phrase === 'function' ? phrase(event) : phrase
}
