// Verifies a ledger that was made from a scoped bundle: it reads the bundle's lines again, and compares.
import * as E from 'fp-ts/lib/Either.js'
import { PROOF_STREAM } from '../../domain/aws-import/events.js'
import { isIn } from '../../domain/catalogue.js'
import { refuse, type Result } from '../../domain/event-sourcing/refusal.js'
import { categoryOf, streams } from '../../domain/event-sourcing/streams.js'
import type { DigestPart } from '../../projections/laws/digest.js'
import type { Finding, Verification } from '../../projections/laws/verification.js'
import { iso } from '../../projections/queries/context/time.js'
import { plural } from '../../projections/queries/context/wording.js'
import { isWritableInScopedCopy } from '../../projections/ledger/uptime.js'
import { LAW_NAMES } from './laws.js'
import { showingProgress, type QueryPorts, type Watch } from './sources.js'
import type { EventStore } from '../storage/event-store/event-store.js'
import { pagesAfter, truncationsIn } from '../storage/event-store/reading.js'
import { damaged, DamagedRecord } from '../storage/event-store/record-format.js'
import { Chains } from '../bundles/chains.js'
import type { Scope } from '../bundles/scoped/lines.js'
import { BadLine, OWNERS, ScopedReader } from '../bundles/scoped/reader.js'

/** Gives the reader the kept lines, and throws unless the ledger is what they make. */
const readAgain = async (ledger: EventStore, reader: ScopedReader, watch: Watch): Promise<void> => {
  const [chains, reached] = [new Chains(), await showingProgress(ledger, watch)]
  const lastRevisions = new Map<string, number>()
  for await (const { event: cut } of truncationsIn(ledger)) chains.startFrom(cut)
  for await (const page of pagesAfter(ledger, 0n))
    for (const record of page) {
      const checked = chains.extend(record)
      if (E.isLeft(checked)) throw damaged(record, checked.left)
      const recorded = checked.right
      if (!isIn('custody', recorded)) lastRevisions.set(record.stream, record.revision)
      else if (recorded.event.type === 'BundleLineKept')
        for (const made = reader.take(JSON.parse(recorded.event.line)); !made.next().done;)
          await reached(record.position)
    }
  if (!reader.digest) throw new BadLine('it has lost its end')

  for (const [stream, { revision, hash }] of reader.heads)
    if ((await ledger.read(stream, revision, 1))[0]?.hash !== hash)
      throw damaged({ stream, revision }, 'or one before it is not what the bundle says')
  for (const [stream, revision] of lastRevisions)
    if (!isWritableInScopedCopy(stream) && revision !== reader.heads.get(stream)?.revision)
      throw damaged({ stream, revision }, 'is not from the bundle')
}

const subjectOf = ({ eventId, sinceMs, untilMs }: Scope): string => {
  if (eventId !== undefined) return `event ${eventId}`
  const bounds = [sinceMs !== undefined && `from ${iso(sinceMs)}`, untilMs !== undefined && `until ${iso(untilMs)}`]
  return ["one subscriber's events", ...bounds.filter(Boolean)].join(' ')
}

const withheldInWords = (stream: string, count: number, { eventId }: Scope): string[] => {
  const opening = `Withheld or aged out: ${plural(count, 'record')}`
  const category = categoryOf(stream)
  if (category === 'deliveries')
    return [
      `${opening} of the bus's deliveries. It is not proved that none of them concerns ${eventId ? 'this event' : 'this subscriber'}, so there may have been more attempts, ends or deliveries than are shown.`,
    ]
  if (category === 'events')
    return [
      `${opening} of the bus's publishes. They may hold ${eventId ? 'duplicates of this event' : 'more events that the subscriber was given'}.`,
    ]
  return [`${opening} of ${stream}. They may have changed its ${OWNERS.includes(category) ? 'settings' : 'retention'}.`]
}

const notProved = ({ scope, followed, unproved }: ScopedReader, againstDigest: boolean): string[] => [
  ...(againstDigest
    ? []
    : [
        'The bundle was checked only against its own digest. Without one that you got elsewhere, a forged bundle can pass.',
      ]),
  ...[...followed].flatMap(([stream, { withheld }]) => (withheld > 0 ? withheldInWords(stream, withheld, scope!) : [])),
  ...(followed.has(streams.deliveries(scope!.busId))
    ? []
    : ["No record of the bus's deliveries is shown, which does not prove that there is none."]),
  ...[...unproved].map(
    ([stream, count]) =>
      `Given with no proof: ${plural(count, 'setting')} in ${stream}, whose records have aged out, are from release 0.1.0 or tell of a rule's other targets.`,
  ),
  scope!.eventId === undefined
    ? 'It is not proved that these are all of its events in the period. Those that its filters rejected, or that have aged out, are not shown.'
    : 'Nothing is proved of the subscribers that are not shown, or of the buses that the event was forwarded to.',
  'Contents that show as erased were erased or withheld. The answer to a call that also carried other events is withheld.',
  'The laws need the whole ledger, so no match or retry was derived again. The order between streams, and saved projections, were not checked.',
]

const verificationOf = (reader: ScopedReader, againstDigest: boolean, firstBad?: Finding): Verification => {
  const { records, busEvents } = reader.counts
  const facts = {
    againstDigest,
    hasMoreFindings: false,
    checked: {
      ...{ records, busEvents, streams: reader.followed.size },
      ...{ cuts: 0, matches: 0, filterChanges: 0, outcomes: 0, projectionEntries: 0, throughPosition: '0' },
    },
    agedOut: [],
    uncheckedLaws: LAW_NAMES.filter(
      (law) => law !== 'hashes-chain' && !(againstDigest && law === 'digest-still-holds'),
    ),
  }
  if (firstBad) {
    const verdict = `Verification failed. ${firstBad.cause}`
    return { ok: false, verdict, digest: null, firstBad, findings: [firstBad], ...facts, proved: [], unchecked: [] }
  }
  return {
    ok: true,
    verdict: `This is a scoped bundle of ${subjectOf(reader.scope!)}, and it agrees with ${againstDigest ? 'the digest' : 'its own digest'}.`,
    digest: reader.digest!,
    findings: [],
    ...facts,
    proved: [
      `The ledger that has this digest holds, unchanged and in this order in their streams, the ${plural(records, 'record')} that the bundle shows, with ${plural(busEvents, 'event')}.`,
      'This copy holds what the bundle says, and nothing else of any bus or subscriber.',
    ],
    unchecked: notProved(reader, againstDigest),
  }
}

/** A store that cannot be read gives false, so that the usual verification reports it. */
export const isOfScopedBundle = async (ledger: EventStore): Promise<boolean> =>
  (await ledger.read(PROOF_STREAM, 0, 1).catch(() => [])).length > 0

export const verifyScoped = async (
  sources: QueryPorts,
  digest: readonly DigestPart[] | undefined,
  watch: Watch,
): Promise<Result<Verification>> => {
  if (digest?.some(({ hashesNames }) => hashesNames))
    return refuse('InvalidInput', 'A scoped bundle cannot be checked against a digest of release 0.1.0.')
  const scratch = sources.savedTables().scratch()
  const reader = new ScopedReader(scratch)
  const answer = (firstBad?: Finding) => E.right(verificationOf(reader, digest !== undefined, firstBad))
  try {
    await readAgain(sources.ledger, reader, watch)
  } catch (error) {
    if (error instanceof DamagedRecord) return answer({ law: 'hashes-chain', cause: error.message })
    if (error instanceof BadLine) return answer({ law: 'hashes-chain', cause: `In the kept bundle, ${error.message}.` })
    throw error
  } finally {
    scratch.close()
  }
  const part = digest && reader.findMismatch(digest)
  if (!part) return answer()
  const cause = `The bundle's ${part} records do not lead to that digest. It was altered, or is of another ledger or another moment. "export --digest" makes a bundle for an earlier digest.`
  return answer({ law: 'digest-still-holds', cause })
}
