import type { DomainEvent } from '../../domain/catalogue.js'
import type { EventSource } from '../../domain/aggregates/event-source/state.js'
import type { RecordedEvent } from '../../domain/event-sourcing/recorded.js'
import type { EventSources } from '../resources/event-sources.js'

export const isOfWebhook = ({ cause }: RecordedEvent<unknown>): boolean => cause === 'PutWebhookEvents'

/** Returns the name of the event source that published the record's events, or was refused. */
export const sourceNameIn = (recorded: RecordedEvent<unknown>): string | undefined =>
  isOfWebhook(recorded) || recorded.cause === 'FeedEventSources'
    ? /^event-source\/(.+)/.exec(recorded.caller?.keyLabel ?? '')?.[1]
    : undefined

/**
 * Returns that event source, if it still exists. A refusal can be recorded minutes late, when another has taken the
 * name.
 */
export const sourceOf = (eventSources: EventSources, recorded: RecordedEvent<DomainEvent>): EventSource | undefined => {
  const { event, caller } = recorded
  const name = sourceNameIn(recorded)
  const source = name === undefined || !caller ? undefined : eventSources.byName(caller, name)
  return event.type === 'CallRefused' && event.resource !== source?.arn ? undefined : source
}
