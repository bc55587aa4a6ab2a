import * as E from 'fp-ts/lib/Either.js'
import { pipe } from 'fp-ts/lib/function.js'
import { resourceArn } from '../../aws/arn.js'
import { descriptionOf } from '../../aws/members.js'
import { accepts, busNotFound } from '../bus/state.js'
import { isRepeat, tokenUseOf } from '../../aws/client-token.js'
import { authorize } from '../../policy/authorize.js'
import { tagKeys } from '../subscriber/condition-keys.js'
import type { Quotas } from '../../aws/quotas.js'
import { refuse, type Decision } from '../../event-sourcing/refusal.js'
import { initialTags } from '../../aws/tags.js'
import { checkPartnerOffer, type DecisionContext } from './decision-context.js'
import { ARN_TYPES, checkConfiguration, originOf, typeOf } from './configuration.js'
import type { EventSourceChange } from './events.js'
import type { EventSource } from './state.js'
import type { CreateWithSecretRefs } from './webhook/extract-secrets.js'

export interface CreateEventSource extends CreateWithSecretRefs, DecisionContext {
  readonly type: 'Create'
  readonly id: string
  readonly nowMs: number
  readonly quotas: Quotas
  readonly sourcesOwned: number
  /** The event source last created with the request's client token. */
  readonly createdWithToken: EventSource | undefined
}

export const create = (command: CreateEventSource, existing: EventSource | undefined): Decision<EventSourceChange> => {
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
  if (existing) return refuse('ResourceAlreadyExists', 'Resource already exists')
  if (command.sourcesOwned >= (quotas.eventSources ?? Infinity))
    return refuse('LimitExceeded', `An account can have at most ${quotas.eventSources} event sources in a region`)

  return E.as(checkPartnerOffer(configuration, command.offer), [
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
