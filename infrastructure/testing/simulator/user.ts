import { ClassicUser } from './classic/user.js'
import type { Client } from './client.js'
import * as requests from './requests.js'
import type { BusName, Change, Kind, Request, Subscribe, TargetName } from './story.js'
import { kindOf, parametersOf, serviceOf } from './targets.js'
import type { World } from './world.js'
import { PipeUser } from './pipes/user.js'

/** A subscriber, or a target of a rule. */
interface Recipient {
  readonly name: string
  readonly arn: string
  readonly targetId?: string
  readonly targetArn: string
}

interface KnownSubscriber extends Recipient {
  readonly bus: BusName
  readonly target: TargetName
  /** The kinds of event that match every filter that the subscriber may have had. */
  certainMatches: readonly Kind[]
}

/** A bus event whose publisher was told that it is safe. */
export interface Acknowledged {
  readonly eventId: string
  /** Those that must get it, or have an end that says why not. */
  readonly mustReach: readonly Recipient[]
  /** The ARNs of the rules that must not match it. */
  readonly mustMiss?: readonly string[]
}

interface Published {
  readonly Entries: readonly { readonly EventId?: string; readonly SuccessCode?: string }[]
}

const KINDS: readonly Kind[] = ['order', 'refund']

/** Makes a story's calls, and knows only what it asked for and was told. */
export class User {
  readonly arns = new Map<BusName | TargetName | 'token' | 'dead-letters', string>([
    ['dead-letters', requests.DEAD_LETTER_QUEUE],
    ['token', requests.TOKEN_URL],
  ])
  readonly acknowledged: Acknowledged[] = []
  readonly #subscriptions = new Map<string, KnownSubscriber>()
  readonly pipes: PipeUser
  readonly #classic: ClassicUser
  #serial = 0

  constructor(private readonly world: World) {
    this.arns.set('queue', serviceOf(world.stage).arn)
    this.pipes = new PipeUser(world, this.arns)
    this.#classic = new ClassicUser(world, this.arns, this.acknowledged)
  }

  async setUp({ v2, classic }: Client): Promise<void> {
    type Created = Partial<Record<'EventBusArn' | 'ConnectionArn' | 'ApiDestinationArn', string>>
    for (const Name of ['orders', 'audit'] as const) {
      const StorageConfiguration = {
        RetentionPeriodInDays: 1,
        KeepUndelivered: this.world.stage.keptBytesMax !== undefined,
      }
      const bus = await v2<Created>('CreateEventBus', { Name, StorageConfiguration })
      this.arns.set(Name, bus?.EventBusArn ?? '')
    }
    const connection = await classic<Created>('CreateConnection', { Name: 'partner', ...this.#credentials() })
    const { hookTakesGet, hookHasWildcard } = this.world.stage
    for (const [Name, rate, HttpMethod, path] of [
      ['hook', 300, hookTakesGet ? 'GET' : 'POST', hookHasWildcard ? 'hook/*' : 'hook'],
      ['narrow', 1, 'POST', 'narrow'],
    ] as const) {
      const destination = await classic<Created>('CreateApiDestination', {
        Name,
        ConnectionArn: connection?.ConnectionArn,
        HttpMethod,
        InvocationEndpoint: `https://partner.test/${path}`,
        InvocationRateLimitPerSecond: rate,
      })
      this.arns.set(Name, destination?.ApiDestinationArn ?? '')
    }
  }

  async make(client: Client, step: Request): Promise<unknown> {
    switch (step.do) {
      case 'subscribe':
        return this.#subscribe(client, step)
      case 'publish':
        return this.#publish(client, step)
      case 'rotate':
        return client.classic('UpdateConnection', { Name: 'partner', ...this.#credentials() })
      case 'deauthorize':
        return client.classic('DeauthorizeConnection', { Name: 'partner' })
      case 'erase': {
        const chosen = this.acknowledged.at(-1 - step.back) ?? this.acknowledged[0]
        return chosen && client.erase(chosen.eventId)
      }
      case 'retain': {
        const StorageConfiguration = { RetentionPeriodInDays: step.days, KeepUndelivered: step.keeps }
        return client.v2('UpdateEventBus', { EventBusArn: this.arns.get(step.bus), StorageConfiguration })
      }
      default: {
        if ('source' in step) return this.pipes.make(client, step)
        if (!('who' in step)) return this.#classic.make(client, step)
        const subscription = this.#subscriptions.get(step.who)
        return subscription && this.#change(client, subscription, step)
      }
    }
  }

  /** Resumes every pipe and subscriber, including those whose creation was never acknowledged. */
  async resumeAll(client: Client): Promise<void> {
    const { v2 } = client
    // A stream's records may be retried for ever, so a pipe needs a connection that works.
    if (this.pipes.fed.length > 0) await this.make(client, { do: 'rotate' })
    await this.pipes.startAll(client)
    const listed = await v2<{ Subscribers: { SubscriberArn: string }[] }>('ListSubscribers', {})
    for (const { SubscriberArn } of listed?.Subscribers ?? []) {
      this.world.serviceFaults.faults.failResume(SubscriberArn, { times: 0 })
      await v2('UpdateSubscriber', { SubscriberArn, State: 'RUNNING' })
    }
  }

  #credentials() {
    return requests.credentials(this.world.stage, `secret-${++this.#serial}`)
  }

  async #subscribe({ v2 }: Client, step: Subscribe): Promise<void> {
    const { who: name, bus, target, only } = step
    if (target === bus) return
    const targetArn = this.arns.get(target) ?? ''
    const request = requests.subscription(step, this.world.stage, this.arns.get(bus) ?? '', targetArn)
    const arn = (await v2<{ SubscriberArn: string }>('CreateSubscriber', request))?.SubscriberArn
    if (arn) this.#subscriptions.set(name, { name, arn, bus, target, targetArn, certainMatches: only ? [only] : KINDS })
  }

  async #publish({ v2 }: Client, { bus, events }: Request & { do: 'publish' }): Promise<void> {
    const subscribed = [...this.#subscriptions.values()].filter((each) => each.bus === bus)
    const Entries = events.map((event) => requests.entry(event, ++this.#serial))
    const published = await v2<Published>('PutRawEvents', { EventBusArn: this.arns.get(bus), Entries })
    for (const [index, { kind }] of events.entries()) {
      const { EventId: eventId, SuccessCode } = published?.Entries[index] ?? {}
      const mustReach =
        SuccessCode === 'PUBLISHED' ? subscribed.filter((each) => each.certainMatches.includes(kind)) : []
      if (eventId) this.acknowledged.push({ eventId, mustReach })
    }
  }

  async #change({ v2, redrive, dismiss }: Client, subscription: KnownSubscriber, step: Change): Promise<unknown> {
    const SubscriberArn = subscription.arn
    const update = (members: object) => v2('UpdateSubscriber', { SubscriberArn, ...members })
    switch (step.do) {
      case 'filter': {
        const targetKind = kindOf(subscription.target, this.world.stage)
        subscription.certainMatches = subscription.certainMatches.filter((kind) => kind === (step.only ?? kind))
        return update({
          FilterConfiguration: requests.filterFor(step.only),
          ...(step.transforms && !targetKind.isRawOnly && { Transformer: requests.transformer(++this.#serial) }),
          ...(step.parameters && {
            InvokeConfiguration: {
              RoleArn: requests.RoleArn,
              ...parametersOf(targetKind, step.parameters, ++this.#serial),
            },
          }),
        })
      }
      case 'churn':
        for (let count = 0; count < step.changes; count++)
          await update({ FilterConfiguration: requests.filterOn([...KINDS, `kind-${++this.#serial}`]) })
        return
      case 'policy':
        return update({ RetryPolicy: requests.retryPolicy(step.policy) })
      case 'stop':
        return update({ State: 'STOPPED' })
      case 'resume':
        if (step.fails) this.world.serviceFaults.faults.failResume(SubscriberArn)
        return update({ State: 'RUNNING', ...(step.latest && { ResumePosition: 'LATEST' }) })
      case 'redrive':
        return redrive(SubscriberArn)
      case 'send-missed':
        return redrive(SubscriberArn, true)
      case 'dismiss':
        return dismiss(SubscriberArn)
      case 'delete':
      case 'revoke':
        subscription.certainMatches = []
        return step.do === 'delete'
          ? v2('DeleteSubscriber', { SubscriberArn })
          : v2('RevokeResource', { Arn: SubscriberArn })
    }
  }
}
