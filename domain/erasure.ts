// An erasure is recorded first and carried out afterwards, so that a restart or another node can finish it. Each log has
// a stream of them, which is kept for ever and never says what was searched for.
import * as t from 'io-ts'
import type { Source } from './contents.js'
import { domainEvent } from './event-sourcing/recorded.js'

/** Some events have only one of the two: an old one's id may have aged out, and imported evidence has no sequence. */
const chosen = { sequences: t.readonlyArray(t.number), eventIds: t.readonlyArray(t.string) }

/** From here on these bus events are sent nowhere, and their contents are to be erased. */
const BusEventsErased = domainEvent(
  'BusEventsErased',
  { ...chosen, reason: t.string },
  {
    /** They are copies, and the erasure on that log deals with them. */
    partOf: t.string,
    /** The caller accepts the pause that it takes to write even a large SQLite file anew. */
    vacuums: t.literal(true),
  },
)
export type BusEventsErased = t.TypeOf<typeof BusEventsErased>

/** These bus events shared a call with an erased one. They stay, but that call's answer may quote the other, and goes. */
const SharedAnswersErased = domainEvent('SharedAnswersErased', { ...chosen, subscriberId: t.string })
export type SharedAnswersErased = t.TypeOf<typeof SharedAnswersErased>

/** The erasures before that revision have been carried out. `remains` has a sentence on each thing that could not be. */
const ErasureFinished = domainEvent('ErasureFinished', { beforeRevision: t.number, remains: t.readonlyArray(t.string) })
export type ErasureFinished = t.TypeOf<typeof ErasureFinished>

export const ErasureEvent = t.union([BusEventsErased, SharedAnswersErased, ErasureFinished])

export const ERASED_PER_RECORD = 1000

/** Tells which bus events of one log are erased. */
export interface ErasedEvents {
  hasSequence(sequence: number): boolean
  hasId(eventId: string): boolean
}

/** Decides which parts of a log's records are to be erased. It must first be shown the sources of all those records. */
export class ErasureScope {
  /** The calls that carried an erased bus event among others. */
  readonly calls = new Set<string>()
  /** By subscription, the other bus events of those calls. */
  readonly sharers = new Map<string, Set<number>>()

  constructor(private readonly erased: ErasedEvents) {}

  noteCalls(sources: readonly Source[]): void {
    for (const source of sources)
      if (source.kind === 'event' && source.call && this.erased.hasSequence(source.sequence))
        this.calls.add(source.call)
  }

  /** Call this once every call has been noted. A bus event of which a call left no part is not affected. */
  noteSharers(parts: readonly { readonly sources: readonly Source[] }[]): void {
    for (const source of parts.flatMap(({ sources }) => (this.covers(sources) ? sources : []))) {
      if (source.kind !== 'event' || !source.call || this.erased.hasSequence(source.sequence)) continue
      const [subscriberId = ''] = source.call.split(' ')
      this.sharers.set(subscriberId, (this.sharers.get(subscriberId) ?? new Set<number>()).add(source.sequence))
    }
  }

  /** A part with several sources is the same for each, as a request that never varies is. It stays while one does. */
  covers(sources: readonly Source[]): boolean {
    return sources.length > 0 && sources.every((source) => this.#coversOne(source))
  }

  #coversOne(source: Source): boolean {
    switch (source.kind) {
      case 'event':
        return this.erased.hasSequence(source.sequence) || this.calls.has(source.call ?? '')
      case 'quote':
        return source.sequences.some(
          (sequence) => this.erased.hasSequence(sequence) || this.sharers.get(source.subscriberId)?.has(sequence),
        )
      case 'step':
        return this.erased.hasId(source.eventId)
    }
  }
}
