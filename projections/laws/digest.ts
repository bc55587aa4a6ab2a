// A digest records where every stream ended, so that a later verification can detect a rewritten ledger. Streams that
// are kept for ever can always be read again, so one part summarizes each category of them. A stream that ages out has
// a part of its own, so that the other parts can still be checked once it has gone.
import * as E from 'fp-ts/lib/Either.js'
import { hash } from 'node:crypto'
import { refuse, type Result } from '../../domain/event-sourcing/refusal.js'
import { categoryOf, streams } from '../../domain/event-sourcing/streams.js'

/** A stream's last record. If retention has dropped that, the stream's last truncation describes it. */
export interface StreamHead {
  readonly stream: string
  readonly revision: number
  readonly hash: string
  /** Without the time, a forged truncation could pass off a recent record as one that has aged out. */
  readonly timeMs: number
}

export interface DigestPart {
  /** A stream that ages out, or a category of those that do not. */
  readonly name: string
  /** How many records its streams had ever had. */
  readonly records: number
  /** The time of the last of those records. */
  readonly timeMs: number
  readonly fingerprint: string
  /** Set in a digest of release 0.1.0, whose fingerprints cannot be checked without every stream's name. */
  readonly hashesNames?: boolean
}

const VERSION = 'lb2'
const FIRST_VERSION = 'lb1'
/** 132 bits. */
const FINGERPRINT_LENGTH = 22
const CHECKSUM_LENGTH = 6
const PART = /^([\w-]+):(\d{1,15}):([0-9a-z]{1,10}):([\w-]+)$/

const AGEING = new Set(['events', 'deliveries', 'undelivered', 'checkpoints', streams.refusals, streams.nodes])

export const agesOut = (stream: string): boolean => AGEING.has(categoryOf(stream))

export const partNameOf = (stream: string): string => (agesOut(stream) ? stream : categoryOf(stream))

const shortHash = (text: string, length: number): string => hash('sha256', text, 'base64url').slice(0, length)

const lineOf = ({ stream, revision, hash }: StreamHead): string => `${stream} ${revision} ${hash}`

/** A stream enters its part only through this hash, so a part can be checked without the names of its streams. */
export const headHashOf = (head: StreamHead): string => hash('sha256', lineOf(head))

export const fingerprintOf = (lines: readonly string[]): string =>
  shortHash(lines.toSorted().join('\n'), FINGERPRINT_LENGTH)

export const partOf = (name: string, heads: readonly StreamHead[], hashesNames = false): DigestPart => {
  return {
    name,
    records: heads.reduce((sum, { revision }) => sum + revision + 1, 0),
    timeMs: heads.reduce((latest, { timeMs }) => Math.max(latest, timeMs), 0),
    fingerprint: fingerprintOf(heads.map(hashesNames ? lineOf : headHashOf)),
  }
}

/** Builds a digest from stream heads in any order. It omits `custody`, which differs between copies of a ledger. */
export const digestOf = (heads: readonly StreamHead[]): string => {
  const byPart = new Map<string, StreamHead[]>()
  for (const head of heads) {
    const name = partNameOf(head.stream)
    if (!byPart.get(name)?.push(head)) byPart.set(name, [head])
  }
  byPart.delete(streams.importState)
  const parts = [...byPart]
    .map(([name, members]) => partOf(name, members))
    .map(({ name, records, timeMs, fingerprint }) => `${name}:${records}:${timeMs.toString(36)}:${fingerprint}`)
  const text = [VERSION, ...parts.sort()].join('.')
  return `${text}.${shortHash(text, CHECKSUM_LENGTH)}`
}

/** Parses a digest. The checksum keeps a typo from looking like tampering, or from silently checking less. */
export const readDigest = (digest: string): Result<DigestPart[]> => {
  const [version, ...rest] = digest.replace(/\s/g, '').split('.')
  const hashesNames = version === FIRST_VERSION
  if (version !== VERSION && !hashesNames)
    return refuse('InvalidInput', `That is not a digest: one begins with "${VERSION}."`)
  const checksum = rest.pop()
  const parts = rest.flatMap((each) => {
    const [, name, records = '', time = '', fingerprint = ''] = PART.exec(each) ?? []
    return name ? [{ name, records: Number(records), timeMs: parseInt(time, 36), fingerprint, hashesNames }] : []
  })
  return parts.length === rest.length && checksum === shortHash([version, ...rest].join('.'), CHECKSUM_LENGTH)
    ? E.right(parts)
    : refuse('InvalidInput', 'The digest is incomplete or mistyped, so nothing was checked against it.')
}
