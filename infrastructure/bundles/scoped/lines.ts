// The lines that a scoped bundle has besides records. Stored format, as bundle.ts is.
import * as t from 'io-ts'
import { EventMetadata } from '../../../domain/event-sourcing/recorded.js'
import { Hash, Header, RecordLine } from '../bundle.js'

const Count = t.refinement(t.number, (count) => Number.isSafeInteger(count) && count >= 0)

/** What the bundle is about: one event if it has `eventId`, or else the events that one subscriber was given. */
export const Scope = t.intersection([
  t.type({ busId: t.string, subscriptionIds: t.readonlyArray(t.string) }),
  t.partial({ eventId: t.string, sinceMs: t.number, untilMs: t.number }),
])
export type Scope = t.TypeOf<typeof Scope>

export const ScopedHeader = t.intersection([Header, t.type({ scope: Scope })])

/** The first record that is shown of a stream has this revision, and follows this hash. */
export const StartLine = t.type({ start: t.type({ stream: t.string, revision: Count, previousHash: Hash }) })

/** In a publish, `places` says which of its bus events are in the scope. */
export const ShownLine = t.intersection([RecordLine, t.partial({ places: t.array(Count) })])
export type ShownLine = t.TypeOf<typeof ShownLine>

/** The content hashes of a stream's next records. */
export const WithheldLine = t.type({ withheld: t.type({ stream: t.string, hashes: t.array(Hash) }) })

/** A setting that the deliveries need to be understood, and whose record cannot be shown. No hash covers it. */
export const UnprovedLine = t.type({
  unproved: t.intersection([
    EventMetadata,
    t.type({ stream: t.string, revision: Count, timeMs: t.number, event: t.UnknownRecord }),
  ]),
})
export type Unproved = t.TypeOf<typeof UnprovedLine>['unproved']

/** The hashes of the heads of the other streams in one part of the digest. */
export const OthersLine = t.type({ others: t.type({ part: t.string, hashes: t.array(Hash) }) })

/** `linesHash` covers every line before it, so that no accident can change what the digest does not cover. */
export const ScopedEndLine = t.type({ end: t.type({ digest: t.string, linesHash: t.string }) })

export const HASHES_PER_LINE = 1000
