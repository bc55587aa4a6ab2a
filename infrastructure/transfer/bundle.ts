// The lines of a bundle. Stored format: a change that an older release would misread needs a new version.
import * as t from 'io-ts'
import { shown } from '../../projections/queries/context/payload.js'
import type { StoredRecord } from '../storage/event-store/event-store.js'

export const BUNDLE_VERSION = 1

export const Header = t.type({ bundle: t.literal('ledgerbus'), version: t.number })

/** Where a stream starts, once retention has dropped its first records. */
export const Cut = t.type({ stream: t.string, beforeRevision: t.number, lastHash: t.string, lastTimeMs: t.number })
export type Cut = t.TypeOf<typeof Cut>

/** Takes a bundle's `cut` line from a `StreamCut`, without the event's other members. */
export const truncationOf = ({ stream, beforeRevision, lastHash, lastTimeMs }: Cut): Cut => ({
  stream,
  beforeRevision,
  lastHash,
  lastTimeMs,
})

export const CutLine = t.type({ cut: Cut })

export const RecordLine = t.type({
  stream: t.string,
  revision: t.number,
  type: t.string,
  hash: t.string,
  /** The body is a string, so that the hashed text survives any tool that reformats the line. */
  body: t.string,
  payloads: t.array(t.union([t.type({ text: t.string }), t.type({ base64: t.string })])),
})
export type RecordLine = t.TypeOf<typeof RecordLine>

export const Totals = t.type({ records: t.number, orderHash: t.string, digest: t.string })
export type Totals = t.TypeOf<typeof Totals>

export const EndLine = t.type({ end: Totals })

/** Positions belong to one store, so a bundle has only their order. */
export type BundledRecord = Omit<StoredRecord, 'position'>

export const toLine = ({ stream, revision, type, hash, body, payloads }: BundledRecord): RecordLine => ({
  stream,
  revision,
  type,
  hash,
  body,
  payloads: payloads.map(shown),
})

/** Leaves out whatever else the line carries, or it could bring its own `payloadHashes`. */
export const fromLine = ({ stream, revision, type, hash, body, payloads }: RecordLine): BundledRecord => ({
  stream,
  revision,
  type,
  hash,
  body,
  payloads: payloads.map((each) => ('text' in each ? Buffer.from(each.text) : Buffer.from(each.base64, 'base64'))),
})
