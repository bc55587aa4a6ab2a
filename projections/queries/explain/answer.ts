// The types of `explain`'s answer. It carries finished sentences, so the command and the console need no rules.
import type { ErrorCode, Forward, SentRequest } from '../../../domain/targets/attempt-result.js'
import type { DelayCause } from '../../../domain/delivery/delays.js'
import type { UndeliveredEnd, DeadLetterAttempt } from '../../../domain/delivery/events.js'
import type { FilterScope } from '../../../domain/pattern/subject.js'
import type { DeliveryType } from '../../../domain/publishing/bus-event.js'
import type { Entry } from '../../../domain/publishing/events.js'
import type { Caller } from '../../../domain/event-sourcing/recorded.js'
import type { TransformConfig } from '../../../domain/targets/transform/rendering.js'
import type { TargetParameters } from '../../../domain/targets/parameter-blocks.js'
import type { ResourceKind } from '../../resources/kinds.js'
import type { Damage } from '../readers/damage.js'
import type { FieldChange } from '../history/changes.js'
import type { Outage } from '../history/outages.js'
import type { ShownPayload } from '../context/payload.js'
import type { NotSubscribedReason } from './why-not-matched.js'
import type { Verdict } from './verdicts.js'
import type { SubscriptionIdentity } from '../readers/subscriptions.js'
import type { SeenStep } from '../on-aws/steps.js'
import type { ShownErasure } from '../erasure/shown.js'

export type Cause =
  | 'under-detail'
  | 'not-under-detail'
  | 'other-scope'
  | 'value-type'
  | 'value-case'
  | 'key-case'
  | 'repeated-key'
  | 'json-in-string'
  | 'incomparable-number'
  | 'object'
  | 'different-elements'
  | 'other-publish-api'
  | 'scope-never-matches'
  | 'filters-conflict'
  | 'under-contents'
  | 'contents-not-json'
  | 'added-after-filtering'

export interface Hint {
  readonly cause: Cause
  readonly text: string
}

export interface FailedCondition {
  readonly path: readonly string[]
  /** Each matcher is JSON text, as is each of `found`. */
  readonly matchers: readonly string[]
  /** The first few values at the path. An object is `{…}`. */
  readonly found: readonly string[]
  readonly text: string
  readonly hint?: Hint
}

export interface FailedFilter {
  readonly scope: FilterScope
  readonly pattern: string
  /** Its place among a pipe's filters, from 1, if the pipe has several. Any one of them would have been enough. */
  readonly number?: number
  /** How many `$or` alternatives the pattern has. `conditions` are those of the one that came nearest. */
  readonly alternatives: number
  readonly conditions: readonly FailedCondition[]
  /** Set when no change to the conditions could help. */
  readonly hint?: Hint
}

export interface Miss {
  readonly filters: readonly FailedFilter[]
  /** The newest filter version, if it is a later one, and whether that would let the event through. */
  readonly latest?: { readonly filterVersion: number; readonly matches: boolean }
  /** The same in sentences, the most useful first. */
  readonly findings: readonly string[]
}

export interface Wait {
  readonly for:
    | 'release'
    | 'server'
    | 'matching'
    | 'replay'
    | 'resume'
    | 'propagation'
    | 'group'
    | 'retry'
    | 'connection'
    | 'destination'
    | 'rate-limit'
    | 'batch'
    | 'turn'
    | 'end'
  readonly text: string
  readonly since?: string
  /** The earliest that it can end, where the ledger tells. */
  readonly until?: string
  readonly caller?: Caller
  /** The event at the head of the group. */
  readonly eventId?: string
}

/** What a part of the timeline was spent waiting for. The last four mean that the cause is not known. */
export type WaitCause =
  | Outage['cause']
  | DelayCause
  | 'subscriber'
  | 'matching'
  | 'resume'
  | 'propagation'
  | 'retry'
  | 'retry-after'
  | 'group'
  | 'token'
  | 'redrive'
  | 'interruption'
  | 'aged-out'
  | 'ongoing'
  | 'unrecorded'

/** A pipe's call to its enrichment. The records of one batch share it. */
export interface Enrichment extends Pick<Attempt, 'request' | 'parameters' | 'status' | 'durationMs'> {
  readonly arn: string
  readonly template?: string
  /** An index into the answer's `bodies`. It is absent if the answer was empty, or none came. */
  readonly answer?: number
  /** How many records it gave. With 0 it dropped the batch. It is absent if the enrichment failed. */
  readonly recordCount?: number
  /** How long those records then waited for the target's rate limit. */
  readonly waitMs?: number
}

export interface Attempt {
  readonly number: number
  readonly durationMs: number
  readonly deliveryType: DeliveryType
  readonly transformer: {
    readonly type: TransformConfig['transformer']['Type'] | 'INPUT_TEMPLATE' | 'WHOLE_RECORD'
    /** The JSONata expression, or a target's `Input`, `InputPath` or `InputTemplate`. */
    readonly expression?: string
    readonly filterVersion: number
    readonly reason: string
  }
  readonly enrichment?: Enrichment
  /** It is absent when the target was not called. `body` is an index into the answer's `bodies`. */
  readonly request?: Omit<SentRequest, 'bodyParameters'> & { readonly body?: number }
  /** The target parameters as resolved for this event. An API destination's request shows them instead. */
  readonly parameters?: TargetParameters
  /** Set when a function or a state machine got `request.body` inside a JSON array, even of one. */
  readonly inList?: true
  /** Set when other events shared the call. `request.body` is then only this event's part, unless it was enriched. */
  readonly batch?: { readonly size: number; readonly firstSequenceNumber: string }
  /** Set when the whole batch failed and was split into batches of this size. The attempt then used no retry. */
  readonly splitInto?: number
  /** The event that it became, if the target is a bus. */
  readonly forward?: Forward
  readonly status?: number
  readonly response?: string
  readonly targetRequestId?: string
  /** This and `message` are set when the attempt failed. */
  readonly code?: ErrorCode
  readonly message?: string
  readonly retryAt?: string
  /** The target's `Retry-After` header, if it was obeyed. */
  readonly retryAfter?: string
  /** The `Location` of a redirect, with its secrets and query values masked. */
  readonly location?: string
  /** Set when no answer came to a request that left, or may have left. */
  readonly mayHaveActed?: true
}

export type TimelineEntry = { readonly text: string; readonly caller?: Caller } &
  /** `eventId` tells apart the times that a pipe read one record. */
  (
    | { readonly type: 'published'; readonly eventId?: string }
    | { readonly type: 'not-matched' | 'matched' | 'redriven' | 'dismissed' | 'restarted' }
    | { readonly type: 'wait'; readonly for: WaitCause; readonly durationMs: number; readonly until: string }
    | { readonly type: 'crashed'; readonly maybeSent: boolean }
    | { readonly type: 'taken-over'; readonly node?: string; readonly maybeSent: boolean }
    | ({ readonly type: 'dead-letter'; readonly events: number } & Pick<
        DeadLetterAttempt,
        'queueArn' | 'number' | 'outcome' | 'code' | 'message'
      >)
    | { readonly type: 'changed'; readonly arn: string; readonly changes: readonly FieldChange[] }
    | ({ readonly type: 'observed' } & Pick<SeenStep, 'evidence' | 'name' | 'invocationId' | 'input' | 'response'>)
    | ({ readonly type: 'attempt' } & Attempt)
    | ({ readonly type: 'ended' } & UndeliveredEnd)
  )

export type Step = { readonly time: string } & TimelineEntry

export interface Judgement {
  readonly verdict: Verdict
  readonly reason: string
}

/** What became of the event for one subscriber, one target of a rule, or a rule that has never had a target. */
export interface SubscriberOutcome extends SubscriptionIdentity {
  /** This and `arn` are the subscriber's or the rule's. */
  readonly name: string
  readonly arn: string
  /** Its name, or its ARN or id if the name could mean another. */
  readonly reference: string
  /** It is empty for a rule that has never had a target. */
  readonly targetArn: string
  /** The archive that it feeds, if it is an archive's managed rule. */
  readonly archive?: string
  readonly deletedAt?: string
  readonly imported?: true
  readonly verdict: Verdict
  readonly reason: string
  /**
   * For a rule on AWS: what a record of AWS's says, and what our matcher makes of the rule as it is known to have been.
   */
  readonly observed?: Judgement
  readonly computed?: Judgement
  /** Set if one of those two says that the rule matched, and the other that it did not. */
  readonly disagrees?: true
  /** The filter version that the event was matched against, if it was. */
  readonly filterVersion?: number
  readonly absence?: NotSubscribedReason | 'another-bus' | 'no-targets'
  readonly miss?: Miss
  /** All that an open delivery waits for, the most pressing first. */
  readonly waits?: readonly Wait[]
  /**
   * It was open across a crash or a lapsed lease, so the target may have had a request that the ledger does not show.
   */
  readonly maybeSentUnrecorded?: true
  /** About when a redrive can no longer send it. It is absent if none can now. */
  readonly redrivableUntil?: string
  readonly timeline: readonly Step[]
}

export interface Duplicates {
  readonly time: string
  readonly count: number
  readonly deduplicationId?: string
  readonly caller?: Caller
}

export interface ExplainedEvent {
  readonly id: string
  readonly sequenceNumber: string
  readonly bus: string
  readonly busArn: string
  readonly busKind: ResourceKind
  readonly time: string
  readonly imported?: true
  readonly caller?: Caller
  /** Set when it was sent to a classic bus of this name that did not exist. `bus` is then only where it is recorded. */
  readonly missingBus?: string
  /** Set when a subscriber or a rule of another bus sent it. `eventId` is the event on the last of `busArns`. */
  readonly forwarded?: Entry['forwarded']
  /** Set when a replay published it. `eventId` is the id with which it was archived. */
  readonly replayed?: { readonly replay: string; readonly eventId: string }
  readonly data: ShownPayload
  /** Set if its contents have been erased. */
  readonly erased?: ShownErasure
  /** Set if no evidence from AWS gives the event's detail. `data` then has only what is known. */
  readonly lacksDetail?: true
  /** An event from PutEvents has no metadata. */
  readonly metadata?: Readonly<Record<string, string>>
  readonly systemMetadata: Readonly<Record<string, string>>
  /** The first requests whose entries were suppressed as duplicates of this event. */
  readonly duplicates: readonly Duplicates[]
  readonly moreDuplicates: boolean
}

/** A record of a pipe's source. Each time that the pipe reads it, it becomes another bus event. */
export interface ExplainedRecord {
  /** Its `messageId` or `eventID`. */
  readonly id: string
  readonly sourceArn: string
  /** The oldest comes first. The timeline covers them all, and the outcome's verdict is that of the `event`. */
  readonly reads: readonly {
    readonly eventId: string
    readonly time: string
    readonly receiveCount?: number
    readonly verdict: Verdict
  }[]
  /** How many retained reads are left out, because there are too many. */
  readonly readsLeftOut: number
  /** Where it stands after the latest read. A message is `due-for-deletion` at most, since no deletion is recorded. */
  readonly acknowledgement: {
    readonly state: 'unacknowledged' | 'due-for-deletion' | 'checkpointed' | 'unknown'
    readonly text: string
  }
}

export interface Explanation {
  readonly summary: string
  /** The records that this answer rests on and that do not match their hashes. Absent if there are none. */
  readonly damage?: readonly Damage[]
  /** What else a reader should know of the event, in sentences. */
  readonly notes: readonly string[]
  /** The names in this answer that no access key vouched for. */
  readonly unverifiedCallers: readonly string[]
  readonly event: ExplainedEvent
  readonly record?: ExplainedRecord
  readonly counts: Partial<Record<Verdict, number>>
  /** Those that most need attention come first. */
  readonly subscribers: readonly SubscriberOutcome[]
  /** The bodies that were sent, each once however many attempts carried it. */
  readonly bodies: readonly ShownPayload[]
}
