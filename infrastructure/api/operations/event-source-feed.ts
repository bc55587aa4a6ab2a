// The operations with which an operator sends events on behalf of AWS's services and partners.
import * as E from 'fp-ts/lib/Either.js'
import { classicBusArn, DEFAULT_BUS } from '../../../domain/aggregates/classic-bus/state.js'
import { partnerSourceArn } from '../../../domain/aggregates/event-source/configuration.js'
import { callerFor, recipientOf, selectorOf } from '../../../domain/aggregates/event-source/feed.js'
import { FeedRequest, OfferPartnerSourceRequest } from '../../../domain/aggregates/event-source/requests.js'
import { unrevoked, type EventSource } from '../../../domain/aggregates/event-source/state.js'
import { submitClassicEvent } from '../../../domain/publishing/classic-submission.js'
import type { EntryResult } from '../../../domain/publishing/publish.js'
import type { PutEventsEntry } from '../../../domain/publishing/requests.js'
import { isServiceSource, submitEvents, type Submission } from '../../../domain/publishing/submission.js'
import type { Refusal } from '../../../domain/event-sourcing/refusal.js'
import { streams, type AccountRegion } from '../../../domain/event-sourcing/streams.js'
import type { Context } from '../../runtime/context.js'
import type { Publisher } from '../../runtime/publisher.js'
import { operation, type Call } from '../operation.js'
import type { RefusalLog } from '../refusal-log.js'

type Forwarding = { readonly EventSourceArn: string } & (EntryResult | { readonly SuccessCode: 'FILTERED_OUT' })

/** One entry, and what each event source has made of it so far. */
interface Fed {
  readonly submission: Submission
  readonly EventSources: Forwarding[]
}

const rejectionOf = ({ code, message }: Refusal) => ({ ErrorCode: code, ErrorMessage: message })

export const feedOperations = (context: Context, publisher: Publisher, logRefusal: RefusalLog) => {
  const { clock, random } = context
  const { eventSources, classicBuses, rules } = context.projections

  const forward = async (
    source: EventSource,
    entries: readonly Fed[],
    home: AccountRegion,
    call: Call,
  ): Promise<void> => {
    const { arn: EventSourceArn, busArn } = source
    const selects = selectorOf(source)
    const selected: Fed[] = []
    for (const entry of entries)
      if (selects(entry.submission)) selected.push(entry)
      else entry.EventSources.push({ EventSourceArn, SuccessCode: 'FILTERED_OUT' })
    if (selected.length === 0) return

    const origin = { cause: call.cause, caller: callerFor(source, call.caller.requestId) }
    const submitted = selected.map(({ submission }) => E.right(submission))
    const put = await publisher.put(busArn, { origin, ...home, submitted, authorize: () => unrevoked(source) })
    const results = E.isRight(put) ? put.right : selected.map(() => rejectionOf(put.left))
    results.forEach((result, index) => selected[index]?.EventSources.push({ EventSourceArn, ...result }))
    const [first, ...others] = results.filter((result) => 'ErrorCode' in result)
    if (!first) return
    const refused = E.isLeft(put)
      ? put.left
      : { code: first.ErrorCode, message: first.ErrorMessage, entries: 1 + others.length }
    await logRefusal(origin, { ...refused, resource: EventSourceArn }, selected.length)
  }

  /**
   * Puts the events of AWS's services on the default bus, as AWS does, if that bus has rules. Resolves with a result in
   * the place of each such entry.
   */
  const putOnDefaultBus = async (entries: readonly PutEventsEntry[], home: AccountRegion, call: Call) => {
    const bus = classicBuses.byArn(classicBusArn(home, DEFAULT_BUS))
    const ofServices = entries.filter(({ Source }) => isServiceSource(Source))
    if (!bus || ofServices.length === 0 || rules.onBus(bus.arn).length === 0) return []
    const by = { ...home, nowMs: clock.nowMs(), isService: true } as const
    const submitted = ofServices.map((entry) => submitClassicEvent({ Detail: '{}', ...entry }, by))
    const put = await publisher.append(bus.id, { origin: call, ...home, submitted })
    return entries.map((entry): EntryResult | undefined => {
      if (!ofServices.includes(entry)) return undefined
      return E.isRight(put) ? put.right[ofServices.indexOf(entry)] : rejectionOf(put.left)
    })
  }

  return {
    OfferPartnerEventSource: operation(OfferPartnerSourceRequest, async ({ Name: name, AccountId }, call) => {
      const recipient = recipientOf(call.caller, AccountId)
      if (E.isLeft(recipient)) return recipient
      const home = recipient.right
      const offered = await context.transact(streams.partnerOffers(home), call, () =>
        E.right(eventSources.offerOf(home, name) ? [] : [{ type: 'PartnerSourceOffered', ...home, name }]),
      )
      const State = eventSources.offerOf(home, name)
      return E.as(offered, { PartnerEventSourceArn: partnerSourceArn(home.region, name), State })
    }),

    FeedEventSources: operation(FeedRequest, async (request, call) => {
      const recipient = recipientOf(call.caller, request.AccountId)
      if (E.isLeft(recipient)) return recipient
      const home = recipient.right
      const submitContext = {
        ...home,
        nowMs: clock.nowMs(),
        uuid: () => random.uuid(),
        isFromEventSource: true,
      } as const
      const submitted = submitEvents(request, submitContext)
      if (E.isLeft(submitted)) return submitted

      const onDefaultBus = await putOnDefaultBus(request.Entries, home, call)
      const entriesBySource = new Map<EventSource, Fed[]>()
      const Entries = submitted.right.map((each, place) => {
        if (E.isLeft(each)) return each.left
        const { source: origin = '' } = each.right.entry
        const sources = eventSources.forwarding(home, origin)
        const DefaultBus = onDefaultBus[place]
        if (sources.length === 0 && !DefaultBus) {
          const ErrorMessage = `No event source of ${home.account} forwards ${origin}, and no rule of its default bus can take it`
          return { ErrorCode: 'NoEventSource', ErrorMessage }
        }
        const fed: Fed = { submission: each.right, EventSources: [] }
        for (const source of sources) entriesBySource.set(source, [...(entriesBySource.get(source) ?? []), fed])
        return { EventSources: fed.EventSources, DefaultBus }
      })
      for (const [source, entries] of entriesBySource) await forward(source, entries, home, call)

      const failed = Entries.filter(
        (entry) =>
          !('EventSources' in entry) ||
          [...(entry.EventSources ?? []), entry.DefaultBus].some((each) => each && 'ErrorCode' in each),
      )
      return E.right({ FailedEntryCount: failed.length, Entries })
    }),
  }
}
