// The ledger's records as one account sees them.
import { parseArn, parseResourceArn } from '../../../domain/aws/arn.js'
import { isDismissal, isIn, isOfDelivery, type DomainEvent } from '../../../domain/catalogue.js'
import type { Entry } from '../../../domain/publishing/events.js'
import type { Caller, RecordedEvent } from '../../../domain/event-sourcing/recorded.js'
import { idOf } from '../../../domain/event-sourcing/streams.js'
import { readCopy, writeCopy } from '../../../domain/undelivered/copies.js'
import type { BusEventsKept } from '../../../domain/undelivered/events.js'
import type { QueryContext } from '../context/query.js'
import { createMatched } from './matched.js'
import type { Visibility } from './visibility.js'

/** Undefined for a record of which nothing may be seen. */
type Redactor = (recorded: RecordedEvent<DomainEvent>) => Promise<RecordedEvent<DomainEvent> | undefined>

/** Another account is told who acted, but not with which key. */
const outsider = ({ account, region, verified, requestId }: Caller): Caller => ({
  account,
  region,
  verified,
  requestId,
  keyLabel: `account ${account}`,
})

/**
 * Stands where a record may not be seen, so that a stream can still be searched by revision and by time. It is of no
 * stream and of no type that a reader knows, so every reader passes over it.
 */
export const blankFor = ({ revision, position, timeMs }: RecordedEvent<DomainEvent>): RecordedEvent<DomainEvent> => ({
  revision,
  position,
  timeMs,
  stream: '',
  cause: '',
  hash: '',
  endsAppend: true,
  event: { type: 'Withheld' } as unknown as DomainEvent,
})

export const createRedactor = (whole: QueryContext, visibility: Visibility): Redactor => {
  const matchedIn = createMatched(whole, visibility)

  /** Of a stream that several accounts have a part in. */
  const partOf = async (recorded: RecordedEvent<DomainEvent>): Promise<DomainEvent | undefined> => {
    const { event, stream, revision, caller } = recorded
    if (isIn('refusals', recorded)) return caller?.account === visibility.account ? event : undefined
    if (isIn('undelivered', recorded)) return copyWithin(recorded)
    if (event.type === 'BusEventsMatched') {
      const matches = event.matches.filter(({ subscriberId }) => visibility.ownsId(subscriberId))
      if (visibility.ownsId(idOf(stream))) return { ...event, matches, pastEndOf: undefined }
      return matches.length > 0 ? { type: event.type, beforeSequence: event.beforeSequence, matches } : undefined
    }
    if (isOfDelivery(recorded) || isDismissal(recorded))
      return 'subscriberId' in event && visibility.ownsId(event.subscriberId) ? event : undefined
    if (event.type !== 'BusEventsPublished') return undefined
    const places = await matchedIn(idOf(stream), revision, event.entries.length)
    if (places.length === 0) return undefined
    const at = <Item>(items: readonly Item[]): Item[] => places.flatMap((place) => items[place] ?? [])
    const part = {
      type: event.type,
      account: event.account,
      entries: at(event.entries),
      payloads: at(event.payloads),
      places,
    }
    return part
  }

  /** The way that an event came is known only to the account that forwarded it, and only as far as it knows the buses. */
  const withKnownWay = ({ forwarded, ...entry }: Entry): Entry => {
    if (!forwarded || !visibility.ownsArn(forwarded.subscriberArn)) return entry
    const busArns = forwarded.busArns.filter((arn) => visibility.knowsOf(parseResourceArn(arn).id))
    return { ...entry, forwarded: { ...forwarded, busArns } }
  }

  /** The record without what it says of other accounts' keys and buses. */
  const withoutOutsiders = <Event extends DomainEvent>(recorded: RecordedEvent<Event>): RecordedEvent<Event> => {
    let { event, caller } = recorded
    if (event.type === 'BusEventsPublished' && event.entries[0]?.forwarded) {
      // A record is of one call, so one subscriber forwarded all of it.
      const { account, region } = parseArn(event.entries[0].forwarded.subscriberArn)
      if (account !== visibility.account) caller = { account, region, keyLabel: '', verified: true, requestId: '' }
      event = { ...event, entries: event.entries.map(withKnownWay) }
    }
    return { ...recorded, event, caller: withoutKey(caller) }
  }

  const withoutKey = (caller: Caller | undefined) =>
    caller && caller.account !== visibility.account ? outsider(caller) : caller

  /** A copy shows no more than its original did. The bus's owner sees every bus event, but not whom each is kept for. */
  const copyWithin = (copy: RecordedEvent<BusEventsKept>): BusEventsKept | undefined => {
    const isOwn = ({ subscriberId }: { subscriberId: string }) => visibility.ownsId(subscriberId)
    const { publish, keptFor, deliveriesBefore, facts } = readCopy(copy)
    const visible = visibility.ownsId(idOf(copy.stream)) ? keptFor : keptFor.filter(isOwn)
    if (visible.length === 0) return undefined
    const ownFacts = facts.filter(isOwn).map((fact) => ({ ...fact, caller: withoutKey(fact.caller) }))
    const seen = writeCopy({ publish: withoutOutsiders(publish), keptFor: visible, deliveriesBefore, facts: ownFacts })
    return { ...seen, keptFor: keptFor.filter(isOwn) }
  }

  return async (recorded) => {
    const share = visibility.shareOf(recorded.stream)
    const event = share === 'part' ? await partOf(recorded) : recorded.event
    if (share === 'none' || event === undefined) return undefined
    // A claim on the account's own bus is about another's subscriber as often as not.
    if (event.type === 'BusClaimed' || event.type === 'BusClaimSettled')
      if (!visibility.ownsId(event.subscriberId)) return undefined
    const seen = withoutOutsiders({ ...recorded, event })
    // A hash would confirm a guess at what was left out.
    const isWhole = share === 'all' && seen.event === recorded.event && seen.caller === recorded.caller
    return { ...seen, hash: isWhole ? recorded.hash : '' }
  }
}
