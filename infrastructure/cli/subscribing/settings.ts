// The settings that the options of `subscribe` control, and how they are applied to resources that already exist.
import type { Filters } from '../../../domain/aggregates/subscriber/events.js'
import { sameFilters } from '../../../domain/aggregates/subscriber/filters.js'
import type { Subscriber } from '../../../domain/aggregates/subscriber/state.js'
import { parseResourceArn } from '../../../domain/aws/arn.js'
import { present } from '../../../domain/aws/classic-api.js'
import type { RetentionLoss } from '../../../projections/queries/forecast/retention-loss.js'
import type { Resource } from '../../../projections/queries/overview/resources.js'
import { plural } from '../../../projections/queries/context/wording.js'
import type { Inspector } from '../../queries/inspector.js'
import { OperatorError } from '../../support/operator-error.js'
import type { Client } from '../client.js'
import { warn } from '../terminal.js'

export interface SubscribeSettings {
  readonly filters: Filters
  readonly retries: number
  readonly maxAgeSeconds: number
  readonly retriesEveryStatus: boolean
  readonly ratePerSecond: number
  readonly retentionDays: number
  readonly keepsUndelivered: boolean
}

export interface Arns {
  readonly subscriberArn: string
  readonly eventBusArn: string
  readonly apiDestinationArn: string
}

export type Storage = Pick<SubscribeSettings, 'retentionDays' | 'keepsUndelivered'>

const OF_RETRY_POLICY: readonly (keyof SubscribeSettings)[] = ['retries', 'maxAgeSeconds', 'retriesEveryStatus']

export const retryPolicyOf = ({ retries, maxAgeSeconds, retriesEveryStatus }: Partial<SubscribeSettings>) =>
  present({ MaxRetryAttempts: retries, MaxEventAgeInSeconds: maxAgeSeconds, RetryEveryStatus: retriesEveryStatus })

interface Described {
  readonly FilterConfiguration?: { readonly Filters?: Filters }
  readonly RetryPolicy: Subscriber['retryPolicy']
}

/** Reads the current settings, except retention, because a cross-account caller may not describe the bus. */
export const storedSettings = async (call: Client, arns: Arns): Promise<Omit<SubscribeSettings, keyof Storage>> => {
  const subscriber = await call<Described>('DescribeSubscriber', { SubscriberArn: arns.subscriberArn })
  const destination = await call<{ InvocationRateLimitPerSecond: number }>('DescribeApiDestination', {
    Name: parseResourceArn(arns.apiDestinationArn).name,
  })
  return {
    filters: subscriber.FilterConfiguration?.Filters ?? [],
    retries: subscriber.RetryPolicy.MaxRetryAttempts,
    maxAgeSeconds: subscriber.RetryPolicy.MaxEventAgeInSeconds,
    retriesEveryStatus: subscriber.RetryPolicy.RetryEveryStatus ?? false,
    ratePerSecond: destination.InvocationRateLimitPerSecond,
  }
}

export const differences = (
  stored: SubscribeSettings,
  given: Partial<SubscribeSettings>,
): (keyof SubscribeSettings)[] =>
  (Object.keys(given) as (keyof SubscribeSettings)[]).filter((setting) =>
    setting === 'filters' ? !sameFilters(stored.filters, given.filters ?? []) : stored[setting] !== given[setting],
  )

/** Changes the subscriber, its destination and its bus where `wanted` differs from what is stored, and nowhere else. */
export const applySettings = async (
  call: Client,
  arns: Arns,
  wanted: SubscribeSettings,
  changed: readonly (keyof SubscribeSettings)[],
) => {
  const blocks = present({
    FilterConfiguration: changed.includes('filters') ? { Filters: wanted.filters } : undefined,
    // The block replaces the stored one whole, so it has every member.
    RetryPolicy: changed.some((setting) => OF_RETRY_POLICY.includes(setting)) ? retryPolicyOf(wanted) : undefined,
  })
  if (Object.keys(blocks).length > 0) await call('UpdateSubscriber', { SubscriberArn: arns.subscriberArn, ...blocks })
  if (changed.includes('ratePerSecond'))
    await call('UpdateApiDestination', {
      Name: parseResourceArn(arns.apiDestinationArn).name,
      InvocationRateLimitPerSecond: wanted.ratePerSecond,
    })
  if (changed.includes('retentionDays') || changed.includes('keepsUndelivered'))
    await call('UpdateEventBus', {
      EventBusArn: arns.eventBusArn,
      StorageConfiguration: { RetentionPeriodInDays: wanted.retentionDays, KeepUndelivered: wanted.keepsUndelivered },
    })
}

/**
 * Returns the bus's new storage settings. Somebody who shortens the retention wants events gone by then, so that also
 * stops the keeping of undelivered events, unless they ask for it.
 */
export const storageFor = (stored: Storage, given: Partial<Storage>): Storage => {
  const { retentionDays = stored.retentionDays } = given
  const { keepsUndelivered = stored.keepsUndelivered && retentionDays >= stored.retentionDays } = given
  return { retentionDays, keepsUndelivered }
}

const lossesInWords = ({ waiting, undelivered, replays }: RetentionLoss): string[] => [
  ...(waiting > 0 ? [plural(waiting, 'waiting event')] : []),
  ...(undelivered > 0 ? [plural(undelivered, 'undelivered event')] : []),
  ...(replays > 0 ? [`history that ${plural(replays, 'replay')} would read`] : []),
]

/** Warns of what a change of retention would delete. Throws if a subscriber still needs any of it, unless forced. */
export const checkLoss = async (
  inspector: Inspector,
  bus: Resource<'bus'>,
  wanted: Storage,
  isForced = false,
): Promise<void> => {
  const endsKeeping = bus.keepsUndelivered && !wanted.keepsUndelivered
  if (wanted.retentionDays >= bus.retentionDays && !endsKeeping) return
  const loss = (await inspector.forecast({ bus: bus.arn, ...wanted })).loss!
  const losses = lossesInWords(loss)
  const effect =
    `This deletes the events of ${bus.name} that were published before ${loss.publishedBefore}` +
    `${endsKeeping ? ', and the bus stops keeping undelivered events for longer' : ''}.` +
    (losses.length > 0 ? ` That includes ${losses.join(' and ')}.` : '')
  if (losses.length === 0 || isForced) return warn(effect)
  const keep = endsKeeping ? ' --keep-undelivered keeps what was not delivered, for redrive.' : ''
  throw new OperatorError(`${effect} Nothing was changed. To go ahead, add --force.${keep}`)
}
