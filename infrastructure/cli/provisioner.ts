import type { ResourceKind } from '../../projections/resources/kinds.js'
import { hash, randomUUID } from 'node:crypto'
import { setTimeout as sleep } from 'node:timers/promises'
import { parseArn } from '../../domain/aws/arn.js'
import type { Blocks } from '../../domain/aggregates/subscriber/requests.js'
import { OperatorError } from '../support/operator-error.js'
import { createClient, type Client, type ClientOptions } from './client.js'
import { lookUp } from './find-resource.js'
import type { UrlSecrets } from './subscribing/address.js'
import { warn } from './terminal.js'

const BUS_POLL_MS = 100

/** A week covers a long weekend. The user did not choose this period, so undelivered events still outlive it. */
const DEFAULT_RETENTION_DAYS = 7

/** The limits are the most that AWS allows. Its defaults give up after about 20 seconds of failures, or at one 404. */
const DEFAULT_RETRY_POLICY = { MaxRetryAttempts: 185, MaxEventAgeInSeconds: 86_400, RetryEveryStatus: true }

export const hostInName = ({ host }: URL, lengthMax: number): string =>
  host
    .replace(/[^a-z0-9]+/g, '-')
    .replace(/^-/, '')
    .slice(0, lengthMax)

/** Derives a stable name from a URL. Only the host is readable in it, because a webhook's path is often its secret. */
export const nameFor = (url: URL, hostLengthMax = 48): string =>
  `${hostInName(url, hostLengthMax)}-${hash('sha256', url.href).slice(0, 12)}`

/** Returns a connection's API key. One is required, so a URL without credentials gets a random one. */
export const apiKeyFor = (secrets?: UrlSecrets) =>
  secrets?.authorization === undefined
    ? { ApiKeyName: 'x-ledgerbus-key', ApiKeyValue: randomUUID() }
    : { ApiKeyName: 'Authorization', ApiKeyValue: secrets.authorization }

export const pointedElsewhere = (name: string): OperatorError =>
  new OperatorError(`The API destination ${name} has since been pointed at another URL. Change or delete it.`)

/** It tells `unsubscribe` which connections and destinations it may delete. */
const Description = 'Made by ledgerbus subscribe'

/** Whether `subscribe` made it. Release 0.1.0 gave no description, but named both after the destination's URL. */
export const wasProvisioned = async (
  call: Client,
  { kind, name }: { kind: ResourceKind; name: string },
  url: string,
) => {
  if (URL.canParse(url) && name === nameFor(new URL(url))) return true
  const operation = kind === 'connection' ? 'DescribeConnection' : 'DescribeApiDestination'
  return (await call<{ Description?: string }>(operation, { Name: name })).Description === Description
}

/** Creates the resources that `subscribe` needs, in one region. It remembers them, to delete them after a failure. */
export class Provisioner {
  readonly made: { readonly kind: ResourceKind; readonly undo: () => Promise<unknown> }[] = []
  readonly call: Client

  constructor(private readonly where: Required<ClientOptions>) {
    this.call = createClient(where.endpoint, where.region)
  }

  async createConnection(Name: string, secrets?: UrlSecrets): Promise<string> {
    const { ConnectionArn } = await this.call<{ ConnectionArn: string }>('CreateConnection', {
      Name,
      Description,
      AuthorizationType: 'API_KEY',
      AuthParameters: {
        ApiKeyAuthParameters: apiKeyFor(secrets),
        InvocationHttpParameters: secrets && { QueryStringParameters: secrets.query },
      },
    })
    this.made.push({ kind: 'connection', undo: () => this.call('DeleteConnection', { Name }) })
    return ConnectionArn
  }

  async createDestination(Name: string, ConnectionArn: string, url: URL, rate?: number): Promise<string> {
    const { ApiDestinationArn } = await this.call<{ ApiDestinationArn: string }>('CreateApiDestination', {
      Name,
      Description,
      ConnectionArn,
      InvocationEndpoint: url.href,
      HttpMethod: 'POST',
      InvocationRateLimitPerSecond: rate,
    })
    this.made.push({ kind: 'api-destination', undo: () => this.call('DeleteApiDestination', { Name }) })
    return ApiDestinationArn
  }

  /** Finds or makes the destination that is named after a URL. `rate` applies only to a new one. */
  async destination(url: URL, rate?: number): Promise<string> {
    const Name = nameFor(url)
    const connection = async () => (await lookUp('connection', Name, this.where))?.arn ?? this.createConnection(Name)
    const existing = await lookUp('api-destination', Name, this.where)
    if (!existing) return this.createDestination(Name, await connection(), url, rate)
    if (existing.endpoint !== url.href) throw pointedElsewhere(Name)
    if (!(await lookUp('connection', existing.connectionArn, this.where)))
      await this.call('UpdateApiDestination', { Name, ConnectionArn: await connection() })
    return existing.arn
  }

  async createBus(Name: string, retentionDays?: number, keepsUndelivered?: boolean): Promise<string> {
    const { EventBusArn } = await this.call<{ EventBusArn: string }>('CreateEventBus', {
      Name,
      StorageConfiguration: {
        RetentionPeriodInDays: retentionDays ?? DEFAULT_RETENTION_DAYS,
        KeepUndelivered: keepsUndelivered ?? retentionDays === undefined,
      },
    })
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
      RetryPolicy: { ...DEFAULT_RETRY_POLICY, ...blocks.RetryPolicy },
    })
    this.made.push({ kind: 'subscriber', undo: () => this.call('DeleteSubscriber', { SubscriberArn }) })
    return SubscriberArn
  }

  async undo(): Promise<void> {
    for (const { kind, undo } of this.made.toReversed())
      await undo().catch((error: Error) => warn(`The new ${kind} could not be removed: ${error.message}`))
  }
}
