// Redacts the ledger's records, so that they show only what one account may see.
import { parseArn, parseResourceArn } from '../../../domain/aws/arn.js'
import { isDismissal, isIn, isOfDelivery, type DomainEvent } from '../../../domain/catalogue.js'
import type { Entry } from '../../../domain/publishing/events.js'
import type { Caller, RecordedEvent } from '../../../domain/event-sourcing/recorded.js'
import { idOf } from '../../../domain/event-sourcing/streams.js'
import { readCopy, writeCopy } from '../../../domain/undelivered/copies.js'
import type { BusEventsKept } from '../../../domain/undelivered/events.js'
import type { QueryContext } from '../context/query.js'
import { createMatchedIndexes } from './matched.js'
import type { Visibility } from './visibility.js'

/** Returns the visible part of a record, or `undefined` if there is none. */
type Redactor = (recorded: RecordedEvent<DomainEvent>) => Promise<RecordedEvent<DomainEvent> | undefined>

/** Of another account's caller, it shows the account and hides the access key. */
const anonymousCaller = ({ account, region, verified, requestId }: Caller): Caller => ({
  account,
  region,
  verified,
  requestId,
  keyLabel: `account ${account}`,
})

/**
 * Takes the place of a hidden record, so that a stream can still be searched by revision and by time. It belongs to no
 * stream and has no type that a reader knows, so every reader skips it.
 */
export const placeholderFor = ({
  revision,
  position,
  timeMs,
}: RecordedEvent<DomainEvent>): RecordedEvent<DomainEvent> => ({
  revision,
  position,
  timeMs,
  stream: '',
  cause: '',
  hash: '',
  endsAppend: true,
  event: { type: 'Withheld' } as unknown as DomainEvent,
})

export const createRedactor = (unscoped: QueryContext, visibility: Visibility): Redactor => {
  const matchedIn = createMatchedIndexes(unscoped, visibility)

  /** Returns the account's part of a record, in a stream that several accounts share. */
  const partOf = async (recorded: RecordedEvent<DomainEvent>): Promise<DomainEvent | undefined> => {
    const { event, stream, revision, caller } = recorded
    if (isIn('refusals', recorded)) return caller?.account === visibility.account ? event : undefined
    if (isIn('undelivered', recorded)) return visibleCopy(recorded)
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

  /** Only the account that forwarded an event may see the buses that it crossed, and only those that it knows of. */
  const withVisibleRoute = ({ forwarded, ...entry }: Entry): Entry => {
    if (!forwarded || !visibility.ownsArn(forwarded.subscriberArn)) return entry
    const busArns = forwarded.busArns.filter(
      (arn) => visibility.ownsArn(arn) || visibility.knowsOf(parseResourceArn(arn).id),
    )
    return { ...entry, forwarded: { ...forwarded, busArns } }
  }

  /** Removes what a record says of other accounts' access keys and buses. */
  const withoutOtherAccounts = <Event extends DomainEvent>(recorded: RecordedEvent<Event>): RecordedEvent<Event> => {
    let { event, caller } = recorded
    if (event.type === 'BusEventsPublished' && event.entries.some(({ forwarded }) => forwarded)) {
      // A bus's record is of one call, so one subscriber forwarded all of it. An archive's record mixes many.
      const [{ forwarded, archived } = {}] = event.entries
      const { account, region } = parseArn(forwarded?.subscriberArn ?? '')
      if (!archived && account !== visibility.account)
        caller = { account, region, keyLabel: '', verified: true, requestId: '' }
      event = { ...event, entries: event.entries.map(withVisibleRoute) }
    }
    return { ...recorded, event, caller: withoutKey(caller) }
  }

  const withoutKey = (caller: Caller | undefined) =>
    caller && caller.account !== visibility.account ? anonymousCaller(caller) : caller

  /**
   * A copy shows no more than its original did. The bus's owner sees every bus event, but not whom each is kept for.
   */
  const visibleCopy = (copy: RecordedEvent<BusEventsKept>): BusEventsKept | undefined => {
    const isOwn = ({ subscriberId }: { subscriberId: string }) => visibility.ownsId(subscriberId)
    const { publish, keptFor, deliveriesBefore, facts } = readCopy(copy)
    const visible = visibility.ownsId(idOf(copy.stream)) ? keptFor : keptFor.filter(isOwn)
    if (visible.length === 0) return undefined
    const ownFacts = facts.filter(isOwn).map((fact) => ({ ...fact, caller: withoutKey(fact.caller) }))
    const seen = writeCopy({
      publish: withoutOtherAccounts(publish),
      keptFor: visible,
      deliveriesBefore,
      facts: ownFacts,
    })
    return { ...seen, keptFor: keptFor.filter(isOwn) }
  }

  return async (recorded) => {
    const access = visibility.accessTo(recorded.stream)
    const event = access === 'part' ? await partOf(recorded) : recorded.event
    if (access === 'none' || event === undefined) return undefined
    // A reservation on the account's own bus may be for another account's subscriber.
    if (event.type === 'BusClaimed' || event.type === 'BusClaimSettled')
      if (!visibility.ownsId(event.subscriberId)) return undefined
    const seen = withoutOtherAccounts({ ...recorded, event })
    // A hash would confirm a guess at what was left out.
    const isWhole = access === 'all' && seen.event === recorded.event && seen.caller === recorded.caller
    return { ...seen, hash: isWhole ? recorded.hash : '' }
  }
}
