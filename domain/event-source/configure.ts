// Creating and updating, which ask the same things of a configuration and of the bus.
import * as E from 'fp-ts/lib/Either.js'
import { pipe } from 'fp-ts/lib/function.js'
import { resourceArn, type Home } from '../api/arn.js'
import { descriptionOf, memberPaths } from '../api/members.js'
import { accepts, busNotFound, type Bus } from '../bus/state.js'
import { sameJson } from '../canonical-json.js'
import { isRepeat, tokenUseOf } from '../client-token.js'
import { authorize, type Principal } from '../policy/authorize.js'
import { tagKeys } from '../policy/subscriber-keys.js'
import type { Quotas } from '../quotas.js'
import { refuse, type Decision, type Refusable } from '../refusal.js'
import { initialTags } from '../tags.js'
import { ARN_TYPES, checkConfiguration, originOf, typeOf } from './configuration.js'
import { authOf, credentialMemberOf, suppliedIn, withAuth } from './credentials.js'
import type { EventSourceChange } from './events.js'
import type { Configuration, UpdateEventSourceRequest } from './requests.js'
import type { SealedCreate } from './seal.js'
import type { EventSource } from './state.js'

export type OfferState = 'PENDING' | 'ACTIVE'

interface Circumstances {
  readonly caller: Home & Principal
  readonly bus: Bus | undefined
  /** Of the partner source that the request names, if that was offered to the caller. */
  readonly offer: OfferState | undefined
}

export interface CreateEventSource extends SealedCreate, Circumstances {
  readonly type: 'Create'
  readonly id: string
  readonly nowMs: number
  readonly quotas: Quotas
  readonly sourcesOwned: number
  /** The event source last created with the request's client token. */
  readonly createdWithToken: EventSource | undefined
}

export interface UpdateEventSource extends Circumstances {
  readonly type: 'Update'
  readonly request: UpdateEventSourceRequest
}

const takesOffer = (configuration: Configuration, offer: OfferState | undefined): Refusable<unknown> => {
  if (!configuration.PartnerEventsConfiguration || offer === 'PENDING') return E.right(undefined)
  const partnerSource = `The partner event source ${originOf(configuration)}`
  return offer
    ? refuse('InvalidState', `${partnerSource} must be PENDING, but another EventSource has activated it`)
    : refuse('ResourceNotFound', `${partnerSource} has not been offered to this account. See OfferPartnerEventSource.`)
}

export const create = (command: CreateEventSource, namesake: EventSource | undefined): Decision<EventSourceChange> => {
  const { request, webhook, id, caller, bus, quotas } = command
  const { Name: name, Configuration: configuration } = request
  const repeat = isRepeat(request, command.createdWithToken, command.nowMs)
  if (E.isLeft(repeat)) return repeat
  if (repeat.right) return E.right([])
  if (!bus) return busNotFound(request.EventBusArn)

  const tags = pipe(
    authorize(bus, caller, 'CreateEventSource', { ...tagKeys(request.Tags), 'events:source': originOf(configuration) }),
    E.flatMap(() => accepts(bus, 'CreateEventSource')),
    E.flatMap(() => checkConfiguration(configuration, caller)),
    E.flatMap(() => initialTags(request.Tags)),
  )
  if (E.isLeft(tags)) return tags
  if (name.startsWith('aws.')) return refuse('InvalidInput', 'Name must not start with the reserved prefix aws.')
  if (namesake) return refuse('ResourceAlreadyExists', 'Resource already exists')
  if (command.sourcesOwned >= (quotas.eventSources ?? Infinity))
    return refuse('LimitExceeded', `An account can have at most ${quotas.eventSources} event sources in a region`)

  return E.as(takesOffer(configuration, command.offer), [
    {
      type: 'EventSourceCreated',
      id,
      arn: resourceArn(caller, `event-sourcev2/${ARN_TYPES[typeOf(configuration)]}`, name, id),
      name,
      busArn: bus.arn,
      configuration,
      description: descriptionOf(request.Description ?? ''),
      tags: tags.right,
      webhook,
      clientToken: tokenUseOf(request),
    },
  ])
}

/** The supplied configuration, if it leaves alone what is fixed. */
const replacing = (stored: Configuration, supplied: Configuration): Refusable<Configuration> => {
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
  const configured: Refusable<Configuration> = given
    ? pipe(
        authorize(bus, caller, 'UpdateEventSource', { 'events:source': originOf(given) }),
        E.flatMap(() => replacing(source.configuration, given)),
        E.flatMap((next) => checkConfiguration(next, caller)),
        E.tap((next) => (originOf(next) === originOf(source.configuration) ? E.right(next) : takesOffer(next, offer))),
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
