// The steps of a timeline that are changes to the subscriber's API destination and its connection.
import { parseResourceArn } from '../../../domain/aws/arn.js'
import type { DomainEvent } from '../../../domain/catalogue.js'
import type { RecordedEvent } from '../../../domain/event-sourcing/recorded.js'
import type { ResourceEntry } from '../../resources/directory.js'
import { RESOURCE_KINDS } from '../../resources/kinds.js'
import { resourceByArn } from '../context/resolve-name.js'
import { by, sentences, phraseFor, type Phrases } from '../context/wording.js'
import type { EventContext } from './event-context.js'
import { isAfter, isBetween, type TimedEntry, type Moment } from './timeline.js'

const ACTIONS: Phrases = {
  ApiDestinationEndpointChanged: ({ endpoint }) => `was pointed at ${endpoint}`,
  ApiDestinationMethodChanged: ({ method }) => `was set to use ${method}`,
  ApiDestinationRateChanged: ({ ratePerSecond }) => `was limited to ${ratePerSecond} a second`,
  ApiDestinationConnectionChanged: (event) => `was given connection ${parseResourceArn(event.connectionArn).name}`,
  ApiDestinationSigningSet: ({ secretRefs }) =>
    `was ${secretRefs.length > 0 ? 'given' : 'set to wait for'} signing secrets`,
  ApiDestinationSecretsRetired: 'stopped signing with an older secret',
  ApiDestinationSigningStopped: 'was declared unsigned',
  ApiDestinationDeleted: 'was deleted',
  ConnectionCredentialsReplaced: 'was given new credentials',
  ConnectionParametersReplaced: 'was given new parameters',
  ConnectionAuthorized: 'was authorized',
  ConnectionAuthorizationFailed: ({ final }) =>
    `was deauthorized${final ? '' : ', and kept its credentials for further attempts'}`,
  ConnectionDeauthorized: 'was deauthorized',
  ConnectionDeleted: 'was deleted',
}

const targetChange = ({ kind, name }: ResourceEntry, recorded: RecordedEvent<DomainEvent>): string | undefined => {
  const { event } = recorded
  const action = phraseFor(ACTIONS, event)
  const subject = RESOURCE_KINDS[kind].label.replace(/^./, (first) => first.toUpperCase())
  return action && sentences(`${subject} ${name} ${action}${by(recorded)}.`, 'reason' in event && event.reason)
}

/** Lists the changes, between the publish and `end`, to a destination and to the connections that it then used. */
export const targetChanges = async (
  eventContext: EventContext,
  targetArn: string,
  end?: Moment,
): Promise<TimedEntry[]> => {
  const destination = resourceByArn(eventContext.context.projections, targetArn)
  if (destination?.kind !== 'api-destination') return []
  const connectionArns = new Set<string>()
  for (const recorded of await eventContext.historyOf(destination)) {
    const { event } = recorded
    if (!('connectionArn' in event) || (end && isAfter(recorded, end))) continue
    if (isAfter(eventContext.published, recorded)) connectionArns.clear()
    connectionArns.add(event.connectionArn)
  }
  const entries: TimedEntry[] = []
  for (const resource of [
    destination,
    ...[...connectionArns].flatMap((arn) => resourceByArn(eventContext.context.projections, arn) ?? []),
  ])
    for (const recorded of await eventContext.historyOf(resource)) {
      const text = isBetween(recorded, eventContext.published, end) && targetChange(resource, recorded)
      if (text)
        entries.push([recorded, { type: 'changed', text, arn: resource.arn, changes: [], caller: recorded.caller }])
    }
  return entries
}
