import * as E from 'fp-ts/lib/Either.js'
import { pipe } from 'fp-ts/lib/function.js'
import { descriptionOf, memberPaths } from '../../aws/members.js'
import { accepts, busNotFound } from '../bus/state.js'
import { sameJson } from '../../support/json/canonical.js'
import { authorize } from '../../policy/authorize.js'
import { refuse, type Decision, type Result } from '../../event-sourcing/refusal.js'
import { checkPartnerOffer, type DecisionContext } from './decision-context.js'
import { checkConfiguration, originOf, typeOf } from './configuration.js'
import type { EventSourceChange } from './events.js'
import type { Configuration, UpdateEventSourceRequest } from './requests.js'
import type { EventSource } from './state.js'
import { authOf, credentialMemberOf, suppliedIn, withAuth } from './webhook/credentials.js'

export interface UpdateEventSource extends DecisionContext {
  readonly type: 'Update'
  readonly request: UpdateEventSourceRequest
}

/** Returns the supplied configuration, or refuses one that changes what is fixed at creation. */
const replacing = (stored: Configuration, supplied: Configuration): Result<Configuration> => {
  if (typeOf(supplied) !== typeOf(stored))
    return refuse('InvalidInput', `Configuration must stay of the type ${typeOf(stored)}`)
  const [was, auth] = [authOf(stored), authOf(supplied)]
  if (!was || !auth) return E.right(supplied)
  if (credentialMemberOf(auth) !== credentialMemberOf(was))
    return refuse('InvalidInput', 'The authentication type of a webhook cannot be changed')
  if (Object.values(suppliedIn(auth)).some(Boolean))
    return refuse('InvalidInput', 'An update must not carry a credential. Use RotateWebhookCredentials.')

  const [hmac, encoding] = [auth.HmacAuthConfiguration, was.HmacAuthConfiguration?.SecretEncoding]
  if (hmac?.SecretEncoding && hmac.SecretEncoding !== (encoding ?? 'RAW'))
    return refuse('InvalidInput', 'SecretEncoding cannot be changed')
  // Since it cannot change, leaving it out cannot reset it.
  return E.right(
    hmac && encoding ? withAuth(supplied, { HmacAuthConfiguration: { ...hmac, SecretEncoding: encoding } }) : supplied,
  )
}

export const update = (command: UpdateEventSource, source: EventSource): Decision<EventSourceChange> => {
  const { caller, bus, offer } = command
  const { EventSourceArn, ...supplied } = command.request
  const { Configuration: given, Description } = supplied
  if (!bus) return busNotFound(source.busArn)

  // Only the configuration decides what reaches the bus, so an update without it needs no permission there.
  const configured: Result<Configuration> = given
    ? pipe(
        authorize(bus, caller, 'UpdateEventSource', { 'events:source': originOf(given) }),
        E.flatMap(() => replacing(source.configuration, given)),
        E.flatMap((next) => checkConfiguration(next, caller)),
        E.tap((next) =>
          originOf(next) === originOf(source.configuration) ? E.right(next) : checkPartnerOffer(next, offer),
        ),
      )
    : E.right(source.configuration)
  const accepted = E.tap(configured, () => accepts(bus, 'UpdateEventSource'))
  if (E.isLeft(accepted)) return accepted

  const { id } = source
  const configuration = accepted.right
  const description = Description === undefined ? source.description : descriptionOf(Description)
  const changes: EventSourceChange[] = [{ type: 'EventSourceUpdateAccepted', id, supplied: memberPaths(supplied) }]
  if (description !== source.description) changes.push({ type: 'EventSourceDescriptionChanged', id, description })
  if (!sameJson(configuration, source.configuration))
    changes.push({ type: 'EventSourceConfigurationReplaced', id, configuration })
  return E.right(changes)
}
