// What the options of `subscribe` decide about a subscription.
import { parseResourceArn } from '../../../domain/aws/arn.js'
import { present } from '../../../domain/aws/classic-api.js'
import type { Filters } from '../../../domain/aggregates/subscriber/events.js'
import { sameFilters } from '../../../domain/aggregates/subscriber/filters.js'
import type { Subscriber } from '../../../domain/aggregates/subscriber/state.js'
import type { Client } from '../client.js'

export interface Terms {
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

export type Storage = Pick<Terms, 'retentionDays' | 'keepsUndelivered'>

const OF_RETRY_POLICY: readonly (keyof Terms)[] = ['retries', 'maxAgeSeconds', 'retriesEveryStatus']

export const retryPolicyOf = ({ retries, maxAgeSeconds, retriesEveryStatus }: Partial<Terms>) =>
  present({ MaxRetryAttempts: retries, MaxEventAgeInSeconds: maxAgeSeconds, RetryEveryStatus: retriesEveryStatus })

interface Described {
  readonly FilterConfiguration?: { readonly Filters?: Filters }
  readonly RetryPolicy: Subscriber['retryPolicy']
}

/** The bus's retention is not among them, because a guest of the bus may not describe it. */
export const storedTerms = async (call: Client, arns: Arns): Promise<Omit<Terms, keyof Storage>> => {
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

export const differences = (stored: Terms, given: Partial<Terms>): (keyof Terms)[] =>
  (Object.keys(given) as (keyof Terms)[]).filter((term) =>
    term === 'filters' ? !sameFilters(stored.filters, given.filters ?? []) : stored[term] !== given[term],
  )

/** Changes the subscriber, its destination and its bus where `wanted` differs from what is stored, and nowhere else. */
export const applyTerms = async (call: Client, arns: Arns, wanted: Terms, changed: readonly (keyof Terms)[]) => {
  const blocks = present({
    FilterConfiguration: changed.includes('filters') ? { Filters: wanted.filters } : undefined,
    // The block replaces the stored one whole, so it has every member.
    RetryPolicy: changed.some((term) => OF_RETRY_POLICY.includes(term)) ? retryPolicyOf(wanted) : undefined,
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
