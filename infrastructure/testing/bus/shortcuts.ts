// `subscribe` and `publish` do on a test bus what the commands of those names do, so that a first test needs no SDK.
import { DEFAULT_BUS } from '../../../domain/aggregates/classic-bus/state.js'
import { parseArn, parseResourceArn } from '../../../domain/aws/arn.js'
import { JSON_CONTENT } from '../../../domain/publishing/events.js'
import { isServiceSource } from '../../../domain/publishing/submission.js'
import { classicEntryOf } from '../../../domain/targets/classic-entry.js'
import { Unanswerable } from '../../queries/inspector.js'
import { optionsOf, shown } from '../arguments.js'
import type { Handler } from '../fakes/answers.js'
import type { Names } from './names.js'

export interface SubscribeOptions {
  /** The default is `subscriber-1`, and so on. */
  readonly name?: string
  /** An event pattern. Without one, every event matches. */
  readonly filter?: object | string
  /** The default is 185. */
  readonly retries?: number
  /** The default is a day. */
  readonly maxAgeSeconds?: number
}

export interface Shortcuts {
  /**
   * Sends a bus's events to a function, a URL, or the name or ARN of a target, and resolves with the subscriber's ARN. It
   * creates the bus if none has the name. On a classic bus, such as `default`, it puts a rule with one target.
   */
  subscribe(bus: string, target: string | Handler, options?: SubscribeOptions): Promise<string>
  /**
   * Publishes one event, as JSON, and resolves with its id. A classic bus takes `{ source, 'detail-type', detail }`. A
   * string is taken to be JSON text already. `settle` then delivers it.
   */
  publish(bus: string, event: unknown): Promise<string>
}

type Call = <Answer = object>(operation: string, request: object) => Promise<Answer>

interface Published {
  readonly EventId?: string
  readonly ErrorCode?: string
  readonly ErrorMessage?: string
  readonly DefaultBus?: Published
}

const textOf = (value: unknown): string => (typeof value === 'string' ? value : JSON.stringify(value))

const isClassic = (busArn: string): boolean => parseResourceArn(busArn).kind === 'event-bus'

export const createShortcuts = (
  call: Call,
  names: Names,
  script: (arn: string, handler: Handler) => void,
): Shortcuts => {
  let count = 0

  const busArnOf = (bus: string): string | undefined =>
    bus === DEFAULT_BUS || bus.startsWith('arn:')
      ? names.arn(bus, 'classic-bus')
      : names.resource(bus, ['bus', 'classic-bus'])?.arn

  const createDestination = async (name: string, InvocationEndpoint: string): Promise<string> => {
    const { ConnectionArn } = await call<{ ConnectionArn: string }>('CreateConnection', {
      Name: `${name}-connection`,
      AuthorizationType: 'API_KEY',
      AuthParameters: { ApiKeyAuthParameters: { ApiKeyName: 'x-api-key', ApiKeyValue: 'not-a-secret' } },
    })
    const request = { Name: `${name}-destination`, ConnectionArn, HttpMethod: 'POST', InvocationEndpoint }
    return (await call<{ ApiDestinationArn: string }>('CreateApiDestination', request)).ApiDestinationArn
  }

  const targetArnOf = async (name: string, target: string | Handler): Promise<string> => {
    if (typeof target !== 'function')
      return /^https?:/.test(target) ? createDestination(name, target) : names.arn(target)
    const arn = await createDestination(name, `https://handler.test/${name}`)
    script(arn, target)
    return arn
  }

  const put = (busArn: string, text: string) => {
    if (!isClassic(busArn)) {
      const Entries = [{ Data: Buffer.from(text), SystemMetadata: { ContentType: JSON_CONTENT } }]
      return ['PutRawEvents', { EventBusArn: busArn, Entries }] as const
    }
    const entry = classicEntryOf(Buffer.from(text))
    if (!entry) throw new TypeError(`A classic bus takes { source, 'detail-type', detail }, and not ${text}.`)
    const { account: AccountId, name } = parseResourceArn(busArn)
    // PutEvents refuses the sources of AWS's services, so their events are fed to the default bus as a service would.
    return name === DEFAULT_BUS && isServiceSource(entry.Source)
      ? (['FeedEventSources', { AccountId, Entries: [entry] }] as const)
      : (['classic:PutEvents', { Entries: [{ ...entry, EventBusName: busArn }] }] as const)
  }

  return {
    async subscribe(bus, target, options) {
      const given = optionsOf(options, ['name', 'filter', 'retries', 'maxAgeSeconds'])
      const { name: Name = `subscriber-${++count}`, filter, retries = 185, maxAgeSeconds = 86_400 } = given
      const Pattern = filter === undefined ? undefined : textOf(filter)
      const busArn = busArnOf(bus) ?? (await call<{ EventBusArn: string }>('CreateEventBus', { Name: bus })).EventBusArn
      const TargetArn = await targetArnOf(Name, target)
      const { partition, account } = parseArn(busArn)
      const RoleArn = `arn:${partition}:iam::${account}:role/deliver`
      if (isClassic(busArn)) {
        const rule = { Name, EventBusName: busArn, EventPattern: Pattern ?? '{"source":[{"exists":true}]}' }
        const { RuleArn } = await call<{ RuleArn: string }>('PutRule', rule)
        const RetryPolicy = { MaximumRetryAttempts: retries, MaximumEventAgeInSeconds: maxAgeSeconds }
        const Targets = [{ Id: 'target', Arn: TargetArn, RoleArn, RetryPolicy }]
        await call('PutTargets', { Rule: Name, EventBusName: busArn, Targets })
        return RuleArn
      }
      const { SubscriberArn } = await call<{ SubscriberArn: string }>('CreateSubscriber', {
        Name,
        EventBusArn: busArn,
        InvokeConfiguration: { TargetArn, RoleArn },
        FilterConfiguration: Pattern && { Filters: [{ Scope: 'DATA', Pattern }] },
        RetryPolicy: { MaxRetryAttempts: retries, MaxEventAgeInSeconds: maxAgeSeconds },
      })
      return SubscriberArn
    },

    async publish(bus, event) {
      const text = textOf(event) as string | undefined
      if (text === undefined) throw new TypeError(`An event is JSON, which ${shown(event)} is not.`)
      const [operation, request] = put(busArnOf(bus) ?? names.arn(bus, 'bus'), text)
      const [result = {}] = (await call<{ Entries: Published[] }>(operation, request)).Entries
      const { EventId, ErrorCode, ErrorMessage } = result.DefaultBus ?? result
      if (EventId === undefined) throw new Unanswerable('InvalidInput', `${ErrorCode}: ${ErrorMessage}`)
      return EventId
    },
  }
}
