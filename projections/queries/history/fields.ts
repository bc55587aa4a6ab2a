// Flattens a resource into a map of fields, so that two states of it can be compared.
import { MASK } from '../../../domain/targets/http/mask.js'
import type { ApiDestination } from '../../../domain/aggregates/api-destination/state.js'
import type { Bus } from '../../../domain/aggregates/bus/state.js'
import type { Credentials, HttpParameters } from '../../../domain/aggregates/connection/credentials.js'
import type { Connection } from '../../../domain/aggregates/connection/state.js'
import type { EventSource } from '../../../domain/aggregates/event-source/state.js'
import type { Subscriber } from '../../../domain/aggregates/subscriber/state.js'
import { describeApiDestination } from '../../resources/api-destinations.js'
import { describeBus } from '../../resources/responses/bus.js'
import { describeConnection } from '../../resources/connections.js'
import { describeEventSource } from '../../resources/responses/event-source.js'
import { describeSubscriber } from '../../resources/responses/subscriber.js'
import type { Rule } from '../../../domain/aggregates/rule/state.js'
import type { ClassicBus } from '../../../domain/aggregates/classic-bus/state.js'
import { describeRule } from '../../resources/rules.js'
import { describeClassicBus } from '../../resources/classic-buses.js'
import { patternsOf, type Pipe } from '../../../domain/aggregates/pipe/state.js'
import { describePipe } from '../../resources/pipes.js'

interface Field {
  readonly value: unknown
  /** It tells one secret from the next, though both are shown masked. */
  readonly secretRef?: string
}

/** Fields by path, such as `RetryPolicy.MaxRetryAttempts` or `FilterConfiguration.Filters[DATA].Pattern`. */
export interface Fields extends ReadonlyMap<string, Field> {
  /** For a resource on AWS, whether a field that is missing here may have a value that no evidence gives. */
  isUnknown?(path: string, wasKnown?: boolean): boolean
}

type Entry = readonly [path: string, field: Field]

/** These move with the clock or follow from other fields, so listing them would bury what somebody changed. */
const DERIVED = new Set([
  'CreationTime',
  'LastModifiedTime',
  'LastAuthorizedTime',
  'ReplayStartTime',
  'ReplayEndTime',
  'FilterConfiguration.Language',
  'EventSourceDetails',
])

const entriesOf = (value: unknown, path: string): Entry[] => {
  if (value === undefined || DERIVED.has(path)) return []
  if (value instanceof Date) return [[path, { value: value.toISOString() }]]
  if (typeof value !== 'object' || value === null || Array.isArray(value)) return [[path, { value }]]
  return Object.entries(value).flatMap(([name, inner]) => entriesOf(inner, path === '' ? name : `${path}.${name}`))
}

/** Flattens a Describe response. A list counts as one field. */
export const fieldsOf = (described: object): Map<string, Field> => new Map(entriesOf(described, ''))

/** The AWS_RAM policy is left out, because it follows from the shares, which say the same more plainly. */
export const busFields = (bus: Bus): Fields =>
  fieldsOf({
    ...describeBus(bus, 0),
    StorageConfiguration: { RetentionPeriodInDays: bus.retentionDays, KeepUndelivered: bus.keepsUndelivered },
    Description: bus.description,
    Tags: bus.tags,
    Policy: bus.policies?.default?.document,
    Shares: bus.shares,
  })

/** Filters are keyed by scope, so that dropping one of them is a change of its own. */
export const subscriberFields = (subscriber: Subscriber): Fields =>
  fieldsOf({
    ...describeSubscriber(subscriber),
    FilterConfiguration: Object.fromEntries(
      subscriber.filters.map(({ Scope, Pattern }) => [`Filters[${Scope}]`, { Pattern }]),
    ),
    Tags: subscriber.tags,
  })

export const classicBusFields = (bus: ClassicBus): Fields =>
  fieldsOf({ ...describeClassicBus(bus), RetentionDays: bus.retentionDays, Tags: bus.tags })

/** Targets are keyed by `Id`. With a `targetId`, it gives only the fields that concern that target. */
export const ruleFields = (rule: Rule, targetId?: string): Fields => {
  const targets = rule.targets.map(({ target }) => target).filter(({ Id }) => Id === (targetId ?? Id))
  return fieldsOf({
    ...describeRule(rule),
    ...Object.fromEntries(targets.map(({ Id, ...target }) => [`Targets[${Id}]`, target])),
    Tags: targetId === undefined ? rule.tags : undefined,
  })
}

/** Each filter is a field of its own, so that its pattern reads as it was written. */
export const pipeFields = (pipe: Pipe): Fields => {
  const filters = patternsOf(pipe.settings).map((Pattern, index) => [`Filters[${index}]`, { Pattern }] as const)
  const SourceParameters = { ...pipe.settings.SourceParameters, FilterCriteria: Object.fromEntries(filters) }
  return fieldsOf({ ...describePipe(pipe), SourceParameters })
}

export const eventSourceFields = (source: EventSource): Fields => {
  const fields = fieldsOf({ ...describeEventSource(source, ''), Tags: source.tags })
  return source.webhook ? fields.set('Credential', { value: MASK, secretRef: source.webhook.secretRef }) : fields
}

/** The destination's state is left out. It follows from the connection, whose own history shows it. */
export const destinationFields = (destination: ApiDestination): Fields => {
  const fields = fieldsOf({ ...describeApiDestination(destination, undefined), ApiDestinationState: undefined })
  const refs = destination.signingSecretRefs
  return refs ? fields.set('SigningSecrets', { value: refs.map(() => MASK), secretRef: refs.join() }) : fields
}

const SECRET_MEMBERS: Readonly<Record<Credentials['type'], string>> = {
  BASIC: 'BasicAuthParameters.Password',
  API_KEY: 'ApiKeyAuthParameters.ApiKeyValue',
  OAUTH_CLIENT_CREDENTIALS: 'OAuthParameters.ClientParameters.ClientSecret',
}

const parameterEntries = (block: string, { headers, query, body }: HttpParameters = {}): Entry[] =>
  Object.entries({ HeaderParameters: headers, QueryStringParameters: query, BodyParameters: body }).flatMap(
    ([member, list = []]) =>
      list.map(({ key, value = '', secretRef }, index): Entry => {
        const repeats = list.slice(0, index).filter((earlier) => earlier.key === key).length
        const path = `AuthParameters.${block}.${member}[${key}${repeats > 0 ? ` #${repeats + 1}` : ''}].Value`
        return [path, secretRef === undefined ? { value } : { value: MASK, secretRef }]
      }),
  )

/** Parameters are keyed by name. Secrets are added, masked, since people look for a changed password. */
export const connectionFields = (connection: Connection): Fields => {
  const { credentials, parameters } = connection
  const described = entriesOf(describeConnection(connection), '').filter(([, { value }]) => !Array.isArray(value))
  if (!credentials) return new Map(described)
  return new Map([
    ...described,
    [`AuthParameters.${SECRET_MEMBERS[credentials.type]}`, { value: MASK, secretRef: credentials.secretRef }],
    ...parameterEntries(
      'OAuthParameters.OAuthHttpParameters',
      'parameters' in credentials ? credentials.parameters : {},
    ),
    ...parameterEntries('InvocationHttpParameters', parameters),
  ])
}
