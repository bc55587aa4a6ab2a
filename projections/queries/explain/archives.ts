// Says which archives hold a bus event now, where that differs from what the outcomes of their rules say.
import { archivesHolding } from '../readers/locate.js'
import type { SubscriberOutcome } from './answer.js'
import type { EventContext } from './event-context.js'
import { isArchived } from './verdicts.js'

export const archiveNotes = (
  { context, busEvent, published }: EventContext,
  outcomes: readonly SubscriberOutcome[],
): string[] => {
  const holding = archivesHolding(context, busEvent.entry.id).map(({ name }) => name)
  const archived = outcomes.filter(isArchived).map(({ archive }) => archive!)
  // The record of its archiving may have aged out, if the event is kept only because it was not delivered.
  const unmentioned = published.isCopy ? holding.filter((name) => !archived.includes(name)) : []
  const gone = archived.filter((name) => !holding.includes(name))
  return [
    ...unmentioned.map((name) => `It is still in the archive ${name}.`),
    ...gone.map((name) => `It is no longer in the archive ${name}: it has aged out, or the archive was deleted.`),
  ]
}
