// What became of one bus event, for each subscriber, and why.
import * as E from 'fp-ts/lib/Either.js'
import type * as t from 'io-ts'
import { structure, text } from '../../../domain/aws/shape.js'
import { revisionOf } from '../../../domain/publishing/sequence.js'
import { refuse, type Refusable } from '../../../domain/event-sourcing/refusal.js'
import type { Known } from '../../resources/directory.js'
import { busEventsStreamOf, publishAt } from '../readers/bus-events.js'
import { unverifiedAmong } from '../context/callers.js'
import { isKnownFor } from '../readers/copies.js'
import { checking } from '../readers/damage.js'
import type { Evidence, Question } from '../context/query.js'
import { locate, locateOn, type Located } from '../readers/locate.js'
import { answeringTo, busIdOf, referenceTo, resolve } from '../context/resolve-name.js'
import { resourceName } from '../context/request-fields.js'
import { iso } from '../context/time.js'
import { plural, sentences } from '../context/wording.js'
import type { Explanation, Fate } from './answer.js'
import { openCase, type Case } from './event-context.js'
import { deliveryFinding } from './delivery.js'
import { dossierOf, withCopiedRevisions, type Dossier } from './subscription-context.js'
import { concerned, holdersOf } from './holders.js'
import { noDeliveryFinding } from './no-delivery.js'
import { explainedEvent, notesOn } from './the-event.js'
import { inOrder, publishing, type Finding } from './timeline.js'
import { keptNotes } from './undelivered.js'
import { VERDICTS, type Verdict } from './verdicts.js'

export const ExplainRequest = structure(
  /** An event id or a sequence number. */
  { event: text({ min: 1, max: 128 }) },
  { subscriber: resourceName, bus: resourceName },
)
export type ExplainRequest = t.TypeOf<typeof ExplainRequest>

/** A sequence number is looked for first on the bus that was named, or else on the subscriber's. */
const find = async (evidence: Evidence, { event, subscriber, bus }: ExplainRequest): Promise<Refusable<Located>> => {
  const { projections } = evidence
  const named = bus ?? subscriber
  if (named === undefined) return locate(evidence, event)
  const resolved = resolve(projections, named, { kinds: [bus === undefined ? 'subscriber' : 'bus'] })
  if (E.isLeft(resolved)) return bus === undefined ? locate(evidence, event) : resolved
  const likeliest = projections.directory.byId(busIdOf(resolved.right))
  const located = await locate(evidence, event, likeliest ? [likeliest] : [])
  if (E.isRight(located)) return located
  if (bus === undefined) return locate(evidence, event)
  return locateOn(evidence, event, resolved.right, answeringTo(projections, bus, resolved.right))
}

/** The search reads other events' records too. Their damage matters only if the event is not found. */
const findPastDamage = async (unchecked: Evidence, request: ExplainRequest): Promise<Refusable<Located>> => {
  const { evidence, found: damageFound } = checking(unchecked, { givesUnreadable: true })
  const found = await find(evidence, request)
  if (E.isRight(found)) return found
  return refuse(found.left.code, sentences(found.left.message, ...damageFound().map(({ summary }) => summary)))
}

const subscribersMeant = (evidence: Evidence, { bus }: Located, given?: string): Refusable<Known[]> => {
  const { projections } = evidence
  if (given === undefined) return E.right(projections.directory.subscribersOf(bus.id))
  const where = (known: Known) => busIdOf(known) === bus.id
  const own = resolve(projections, given, { kinds: ['subscriber'], where })
  if (E.isRight(own)) return E.right(holdersOf(projections, given, own.right))
  return E.map((stranger: Known) => [stranger])(resolve(projections, given, { kinds: ['subscriber'] }))
}

const findingOf = (theCase: Case, dossier: Dossier): Finding | Promise<Finding> => {
  const { known } = dossier
  if (busIdOf(known) !== theCase.bus.id) {
    const reason = `The subscriber is on ${known.busArn}, but the event was published to ${theCase.bus.arn}.`
    return { verdict: 'not-subscribed', reason, absence: 'another-bus', steps: [] }
  }
  const records = theCase.deliveries.get(known.id)
  return records
    ? deliveryFinding(theCase, withCopiedRevisions(dossier, records), records)
    : noDeliveryFinding(theCase, dossier)
}

const fateOf = async (theCase: Case, known: Known): Promise<Fate> => {
  const dossier = await dossierOf(theCase.evidence, known)
  const { steps, ...finding } = await findingOf(theCase, dossier)
  const { name, arn, deletedMs, imported } = known
  return {
    name,
    ...finding,
    arn,
    reference: referenceTo(theCase.evidence.projections, known),
    targetArn: dossier.latest.subscriber.targetArn,
    deletedAt: deletedMs === undefined ? undefined : iso(deletedMs),
    imported,
    timeline: inOrder([publishing(theCase), ...steps]),
  }
}

/** Among thousands of misses, most are meant. These look like mistakes. */
const isSuspect = ({ miss }: Fate): boolean =>
  miss !== undefined &&
  (miss.latest?.matches || miss.filters.some(({ hint, conditions }) => hint ?? conditions.some((each) => each.hint)))

const OUTCOMES: Readonly<Record<Verdict, string>> = {
  'dead-lettered': 'was dead-lettered for',
  dropped: 'was dropped for',
  expired: 'expired for',
  retrying: 'is being retried for',
  waiting: 'is waiting for',
  skipped: 'was skipped for',
  abandoned: 'was abandoned for',
  delivered: 'was delivered to',
  matched: 'matches the described filters of',
  'filtered-out': 'was filtered out by',
  'not-subscribed': 'was never offered to',
}

const NAMED_MAX = 3

const summaryOf = ({ bus, busEvent }: Located, groups: readonly (readonly [Verdict, Fate[]])[]): string => {
  const outcomes = groups.map(([verdict, fates]) => {
    const whom =
      fates.length > NAMED_MAX ? plural(fates.length, 'subscriber') : fates.map(({ name }) => name).join(', ')
    // What AWS did with it was not seen, and the filters may have been others then.
    const isDescribed = bus.imported && verdict === 'filtered-out'
    return `${isDescribed ? 'does not match the described filters of' : OUTCOMES[verdict]} ${whom}`
  })
  const none = `reached ${bus.name}, ${bus.imported ? 'none of whose subscribers has been imported' : 'where you have never had a subscriber'}`
  return `Event ${busEvent.entry.id} ${outcomes.length > 0 ? outcomes.join('; ') : none}.`
}

export const explain: Question<ExplainRequest, Explanation> = {
  request: ExplainRequest,
  async ask(unchecked, request) {
    const found = await findPastDamage(unchecked, request)
    if (E.isLeft(found)) return found
    const { evidence, found: damageFound } = checking(unchecked)
    const { bus, busEvent } = found.right
    const meant = subscribersMeant(evidence, found.right, request.subscriber)
    if (E.isLeft(meant)) return meant
    const published = await publishAt(evidence, busEventsStreamOf(bus), revisionOf(busEvent.sequence))
    if (!published) return refuse('ResourceNotFound', `Event ${busEvent.entry.id} has just aged out.`)

    const theCase = await openCase(evidence, found.right, published)
    const all: Fate[] = []
    const told = meant.right.filter(
      (known) => busIdOf(known) !== bus.id || isKnownFor(evidence, bus.id, known.id, busEvent.sequence),
    )
    if (told.length === 0 && meant.right.length > 0)
      return refuse(
        'ResourceNotFound',
        `Event ${busEvent.entry.id} is kept only for the subscribers that it did not reach. What became of it for ${request.subscriber ?? 'yours'} has aged out.`,
      )
    for (const known of told) evidence.progress(all.push(await fateOf(theCase, known)), told.length)
    const fates = request.subscriber === undefined ? all : concerned(all, ({ verdict }) => verdict)
    fates.sort((a, b) => Number(isSuspect(b)) - Number(isSuspect(a)))
    const groups = VERDICTS.map(
      (verdict) => [verdict, fates.filter((fate) => fate.verdict === verdict)] as const,
    ).filter(([, alike]) => alike.length > 0)
    const event = await explainedEvent(theCase)
    const damage = damageFound()
    return E.right({
      summary: summaryOf(found.right, groups),
      ...(damage.length > 0 && { damage }),
      notes: [...keptNotes(theCase), ...notesOn(event)],
      unverifiedCallers: unverifiedAmong([
        event.caller,
        ...fates.flatMap(({ timeline }) => timeline.map(({ caller }) => caller)),
      ]),
      event,
      counts: Object.fromEntries(groups.map(([verdict, alike]) => [verdict, alike.length])),
      subscribers: groups.flatMap(([, alike]) => alike),
      bodies: theCase.bodies.all,
    })
  },
}
