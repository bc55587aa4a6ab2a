// Subscribers, rules and pipes have different words for the same things. An answer takes them from here.
import type { Subscription } from '../../../domain/delivery/subscription.js'

interface Terms {
  /** What one subscription is called. */
  readonly noun: string
  /** What it calls a bus event. */
  readonly item: 'event' | 'record'
  /** What has the filters. */
  readonly owner: string
  /** Whether its users know of filter versions and scopes. Otherwise it has just a pattern. */
  readonly hasFilterVersions: boolean
  /** The members of its retry policy, and what it calls the queue for dead letters. */
  readonly retries: string
  readonly age: string
  readonly queue: string
  /** What to do when its target no longer exists. */
  readonly retarget: string
  /** How to get an event to it that it did not match at the time. */
  readonly rematch: string
  readonly canPause: boolean
}

const SUBSCRIBER: Terms = {
  noun: 'subscriber',
  item: 'event',
  owner: 'subscriber',
  hasFilterVersions: true,
  retries: 'MaxRetryAttempts',
  age: 'MaxEventAgeInSeconds',
  queue: 'on-failure destination',
  retarget: "A subscriber's target cannot be changed, so make a new subscriber.",
  rematch: '"ledgerbus redrive --missed" would send it',
  canPause: true,
}

const RULE: Terms = {
  noun: 'target',
  item: 'event',
  owner: 'rule',
  hasFilterVersions: false,
  retries: 'MaximumRetryAttempts',
  age: 'MaximumEventAgeInSeconds',
  queue: 'dead-letter queue',
  retarget: 'Give the target another Arn with PutTargets.',
  rematch: '"ledgerbus redrive --missed" would send it',
  canPause: false,
}

const PIPE: Terms = {
  noun: 'pipe',
  item: 'record',
  owner: 'pipe',
  hasFilterVersions: false,
  retries: 'MaximumRetryAttempts',
  age: 'MaximumRecordAgeInSeconds',
  queue: 'DeadLetterConfig',
  retarget: 'Give the pipe another with UpdatePipe.',
  rematch: 'it would have to be put in the source again',
  canPause: true,
}

const TERMS: Readonly<Record<Subscription['owner']['kind'], Terms>> = {
  subscriber: SUBSCRIBER,
  rule: RULE,
  pipe: PIPE,
}

export const termsOf = ({ owner }: Pick<Subscription, 'owner'>): Terms => TERMS[owner.kind]

/** Returns what a resource of that kind calls the bus events in its log, or those that it delivers. */
export const itemOf = ({ kind }: { readonly kind?: string }): Terms['item'] =>
  (kind === 'pipe' ? PIPE : SUBSCRIBER).item
