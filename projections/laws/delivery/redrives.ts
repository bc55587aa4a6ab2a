import { parseArn, parseResourceArn } from '../../../domain/aws/arn.js'
import { sequencesIn, type DeliveriesRedriven } from '../../../domain/delivery/events.js'
import { compiledFiltersOf, matchesSubscription, type Subscription } from '../../../domain/delivery/subscription.js'
import { subjectOf, type BusEvent } from '../../../domain/publishing/bus-event.js'
import { revisionOf, sequenceAt } from '../../../domain/publishing/sequence.js'
import { factsAbout, type Fact } from '../../queries/explain/verdicts.js'
import { busEventsIn, publishAt } from '../../queries/readers/bus-events.js'
import { streams } from '../../../domain/event-sourcing/streams.js'
import { law, retainedFromSequence, theEvent, type LawContext } from '../law.js'
import { isWithdrawn } from '../model/subscription-model.js'
import { isErased } from '../../../domain/event-sourcing/erased.js'

const nameOf = ({ busId, arn, owner }: Subscription): string =>
  [busId, parseArn(arn).account, owner.kind, parseResourceArn(arn).name, owner.targetId].join(' ')

export const onlyReplacementsInherit = law({
  name: 'only-replacements-inherit',
  statement:
    "A redrive gives one subscriber's or target's events to another only if the first is gone, and the second has its name, account and bus.",
  watch: ({ referenceModel: { subscriptions } }) => ({
    record({ event }) {
      if (event.type !== 'DeliveriesRedriven' || event.inheritedFrom === undefined) return undefined
      const [from, to] = [event.inheritedFrom, event.subscriberId].map((id) => subscriptions.get(id)?.subscription)
      return from && to && isWithdrawn(from) && nameOf(from) === nameOf(to)
        ? undefined
        : `redrives the events of ${from?.arn ?? event.inheritedFrom} to a subscription that has not replaced it`
    },
  }),
})

const wronglyMissed = async (context: LawContext, event: DeliveriesRedriven, recordRevision: number) => {
  const { subscriptions } = context.referenceModel
  const model = subscriptions.get(event.subscriberId)!
  const { busId, replay } = model.subscription
  const subscription = (
    model.waiting.findLast(({ revision }) => revision <= event.revision) ??
    model.appliedRevision(event.revision) ??
    model.applied
  )?.subscription
  const filters = subscription ? compiledFiltersOf(subscription) : []
  const isOwn = (id: string) => nameOf(subscriptions.get(id)!.subscription) === nameOf(model.subscription)
  const isYetToBeMatched = ({ sequence, ingestedMs }: BusEvent): boolean =>
    sequence >= context.projections.deliveries.matchedBeforeSequence(busId) ||
    (sequence >= model.replayedBeforeSequence &&
      sequence < model.liveFromSequence &&
      ingestedMs >= (replay?.startMs ?? 0) &&
      ingestedMs <= (replay?.endMs ?? Infinity))

  const sequences = new Set(sequencesIn(event).filter((each) => each >= retainedFromSequence(context, busId)))
  let facts: Fact[] = []
  for (const revision of new Set([...sequences].map(revisionOf))) {
    facts = await factsAbout(context, busId, [sequenceAt(revision), sequenceAt(revision + 1) - 1], facts)
    for (const { event: earlier } of facts.filter((fact) => fact.revision < recordRevision))
      for (const match of 'matches' in earlier ? earlier.matches : []) {
        const repeated = match.sequences.find((sequence) => sequences.has(sequence))
        if (repeated !== undefined && isOwn(match.subscriberId)) return `${theEvent(repeated)}, which it had been given`
      }
    const published = await publishAt(context, streams.busEvents(busId), revision)
    for (const busEvent of published ? busEventsIn(published) : []) {
      const { sequence, entry } = busEvent
      if (!sequences.has(sequence) || isErased(busEvent.payload)) continue
      if (isYetToBeMatched(busEvent)) return `${theEvent(sequence)}, which had yet to be matched`
      const subject = subjectOf(busEvent, sequence < model.liveFromSequence ? 'REPLAY' : 'LIVE')
      if (!subscription || !matchesSubscription(subscription, filters, entry, subject))
        return `${theEvent(sequence)}, which its filters do not match`
    }
  }
  return undefined
}

export const missedWasNeverGiven = law({
  name: 'missed-was-never-given',
  statement:
    'An event is redriven as missed only if the filters then match it, matching has passed it, and neither the subscriber nor one that it replaced was ever given it.',
  watch: (context) => ({
    record: ({ event, revision }) =>
      event.type === 'DeliveriesRedriven' && event.missed
        ? wronglyMissed(context, event, revision).then((problem) => problem && `redrives as missed ${problem}`)
        : undefined,
  }),
})
