import type { Kind } from '../../projections/directory.js'
import { hash, randomUUID } from 'node:crypto'
import { setTimeout as sleep } from 'node:timers/promises'
import { parseArn } from '../../domain/api/arn.js'
import type { Filters } from '../../domain/subscriber/events.js'
import { sameFilters } from '../../domain/subscriber/filters.js'
import type { Blocks } from '../../domain/subscriber/requests.js'
import type { Resource } from '../../projections/investigations/resources.js'
import { OperatorError } from '../operator-error.js'
import { createClient, type Client, type ClientOptions } from './client.js'
import { lookUp } from './naming.js'
import { warn } from './terminal.js'

const BUS_POLL_MS = 100

/** The same URL always gets the same name. Only its host is shown, because a webhook's path is often its secret. */
export const nameFor = ({ host, href }: URL): string =>
  `${host
    .replace(/[^a-z0-9]+/g, '-')
    .replace(/^-/, '')
    .slice(0, 48)}-${hash('sha256', href).slice(0, 12)}`

/** Makes what a subscription needs, in one region. It remembers what it made, to take it back after a failure. */
export class Provisioner {
  readonly made: { readonly kind: Kind; readonly undo: () => Promise<unknown> }[] = []
  readonly call: Client

  constructor(private readonly where: Required<ClientOptions>) {
    this.call = createClient(where.endpoint, where.region)
  }

  async connection(Name: string): Promise<string> {
    const existing = await lookUp('connection', Name, this.where)
    if (existing) return existing.arn
    // A connection must have credentials. Nobody knows these, and UpdateConnection can replace them.
    const { ConnectionArn } = await this.call<{ ConnectionArn: string }>('CreateConnection', {
      Name,
      AuthorizationType: 'API_KEY',
      AuthParameters: { ApiKeyAuthParameters: { ApiKeyName: 'x-ledgerbus-key', ApiKeyValue: randomUUID() } },
    })
    this.made.push({ kind: 'connection', undo: () => this.call('DeleteConnection', { Name }) })
    return ConnectionArn
  }

  async destination(url: URL): Promise<string> {
    const Name = nameFor(url)
    const existing = await lookUp('api-destination', Name, this.where)
    if (existing) {
      if (existing.endpoint !== url.href)
        throw new OperatorError(
          `The API destination ${Name} has since been pointed at another URL. Change or delete it.`,
        )
      if (!(await lookUp('connection', existing.connectionArn, this.where)))
        await this.call('UpdateApiDestination', { Name, ConnectionArn: await this.connection(Name) })
      return existing.arn
    }
    const { ApiDestinationArn } = await this.call<{ ApiDestinationArn: string }>('CreateApiDestination', {
      Name,
      ConnectionArn: await this.connection(Name),
      InvocationEndpoint: url.href,
      HttpMethod: 'POST',
    })
    this.made.push({ kind: 'api-destination', undo: () => this.call('DeleteApiDestination', { Name }) })
    return ApiDestinationArn
  }

  async createBus(Name: string): Promise<string> {
    const { EventBusArn } = await this.call<{ EventBusArn: string }>('CreateEventBus', { Name })
    this.made.push({ kind: 'bus', undo: () => this.call('DeleteEventBus', { EventBusArn }) })
    return EventBusArn
  }

  async untilCreated(busArn: string): Promise<void> {
    while ((await lookUp('bus', busArn, this.where))?.state === 'CREATING') await sleep(BUS_POLL_MS)
  }

  async createSubscriber(Name: string, EventBusArn: string, TargetArn: string, blocks: Blocks): Promise<string> {
    // The bus may be another account's.
    const { partition, account } = parseArn(TargetArn)
    const { SubscriberArn } = await this.call<{ SubscriberArn: string }>('CreateSubscriber', {
      Name,
      EventBusArn,
      InvokeConfiguration: { TargetArn, RoleArn: `arn:${partition}:iam::${account}:role/ledgerbus` },
      ...blocks,
    })
    this.made.push({ kind: 'subscriber', undo: () => this.call('DeleteSubscriber', { SubscriberArn }) })
    return SubscriberArn
  }

  /** Resolves with whether it had to be changed. As in any update, a filter that is not given is kept. */
  async updateSubscriber(subscriber: Resource<'subscriber'>, targetArn: string, Filters?: Filters): Promise<boolean> {
    const { name, arn: SubscriberArn, state, filters } = subscriber
    if (subscriber.targetArn !== targetArn || state === 'REVOKED')
      throw new OperatorError(
        `The subscriber ${name} is revoked or has another target. Delete it, or choose another --name.`,
      )
    if (!Filters || sameFilters(filters, Filters)) return false
    await this.call('UpdateSubscriber', { SubscriberArn, FilterConfiguration: { Filters } })
    return true
  }

  async undo(): Promise<void> {
    for (const { kind, undo } of this.made.toReversed())
      await undo().catch((error: Error) => warn(`The new ${kind} could not be removed: ${error.message}`))
  }
}
