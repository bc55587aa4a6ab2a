// The lines of a bundle. Stored format: a change that an older release would misread needs a new version.
import * as t from 'io-ts'
import { erasedPayload, type Payload } from '../../domain/event-sourcing/erased.js'
import { shown } from '../../projections/queries/context/payload.js'
import type { StoredRecord } from '../storage/event-store/event-store.js'
import { joinHead, splitHead } from '../storage/event-store/record-format.js'

export const BUNDLE_VERSION = 2
/** Release 0.1.0 wrote version 1, which has no `head` and no erased payload. */
export const READABLE_VERSIONS = [1, BUNDLE_VERSION]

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

export const Hash = t.refinement(t.string, (text) => /^[0-9a-f]{64}$/.test(text))
const Size = t.refinement(t.number, (size) => Number.isInteger(size) && size >= 0 && size < 2 ** 31)

/** `head` is the first line of a salted payload. It is given apart, so that `text` is what the user sent. */
const PayloadLine = t.union([
  t.type({ erased: Hash, size: Size }),
  t.intersection([
    t.union([t.type({ text: t.string }), t.type({ base64: t.string })]),
    t.partial({ head: t.string, erased: t.undefined }),
  ]),
])
type PayloadLine = t.TypeOf<typeof PayloadLine>

export const RecordLine = t.type({
  stream: t.string,
  revision: t.number,
  type: t.string,
  hash: t.string,
  /** The body is a string, so that the hashed text survives any tool that reformats the line. */
  body: t.string,
  payloads: t.array(PayloadLine),
})
export type RecordLine = t.TypeOf<typeof RecordLine>

export const Totals = t.type({ records: t.number, orderHash: t.string, digest: t.string })
export type Totals = t.TypeOf<typeof Totals>

export const EndLine = t.type({ end: Totals })

/** Positions belong to one store, so a bundle has only their order. */
export type BundledRecord = Omit<StoredRecord, 'position'>

const toPayloadLine = (body: string, payload: Payload): PayloadLine => {
  if (payload.erased) return { erased: payload.erased.hash, size: payload.erased.size }
  const { head, bytes } = splitHead({ body }, payload)
  return { head, ...shown(bytes) }
}

const fromPayloadLine = (line: PayloadLine): Payload =>
  line.erased === undefined
    ? joinHead(line.head, 'text' in line ? Buffer.from(line.text) : Buffer.from(line.base64, 'base64'))
    : erasedPayload(line.erased, line.size)

export const toLine = ({ stream, revision, type, hash, body, payloads }: BundledRecord): RecordLine => ({
  stream,
  revision,
  type,
  hash,
  body,
  payloads: payloads.map((each) => toPayloadLine(body, each)),
})

/** Leaves out whatever else the line carries, or it could bring its own `payloadHashes`. */
export const fromLine = ({ stream, revision, type, hash, body, payloads }: RecordLine): BundledRecord => ({
  stream,
  revision,
  type,
  hash,
  body,
  payloads: payloads.map(fromPayloadLine),
})

export const lineOf = (value: unknown): string => `${JSON.stringify(value)}\n`
