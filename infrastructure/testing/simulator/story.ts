// A story is the simulator's scenario: a configuration (`stage`) and a list of steps. It is plain data, and any subset
// of its steps is valid too, since a step whose subscriber does not exist does nothing. That is what lets it shrink.
import type { TargetType } from '../../../domain/targets/target-types.js'
import type { FixedAnswer } from '../fakes/answers.js'
import type { ClassicRequest } from './classic/story.js'
import type { PipeRequest } from './pipes/story.js'

export type BusName = 'orders' | 'audit'
/** Two API destinations, of which `narrow` takes one request a second; a queue or another service; the second bus. */
export type TargetName = 'hook' | 'narrow' | 'queue' | 'audit'
export type Kind = 'order' | 'refund'
export type Service = Exclude<TargetType, 'archive' | 'logs' | 'other' | 'api-destination' | 'custom-bus'>
/** Target parameters are literals, expressions, or expressions with which a refund may be impossible to send. */
export type ParameterStyle = 'literal' | 'computed' | 'faulty'

/** How long undelivered events are kept. It is short enough for a story to outlast it. */
export const KEPT_DAYS = 5
/** How long a classic bus keeps events. No server allows less. */
export const CLASSIC_RETENTION_DAYS = 2

/** The configuration of the servers, the connection and the targets in one story. */
export interface Stage {
  /** The number of nodes. Several share the ledger, with leases. */
  readonly nodes: number
  readonly leaseMs: number
  /** The longest that the store takes over an append, or to tell its followers. */
  readonly storeMs: number
  readonly propagationDelayMs: number
  readonly oauth: boolean
  /** If set, the buses keep undelivered events for `KEPT_DAYS` more than their period, in this many bytes each. */
  readonly keptBytesMax?: number
  readonly stopWhenDeauthorized?: boolean
  /** What `queue` is, if not SQS. */
  readonly service?: Service
  /** Unless it uses OAuth, the connection has a password in place of an API key. */
  readonly basic?: boolean
  /** The connection adds header, query and body parameters, some of them secret. */
  readonly connectionAdds?: boolean
  readonly hookIsRouted?: boolean
  readonly hookTakesGet?: boolean
  readonly hookHasWildcard?: boolean
}

export interface EventSpec {
  readonly kind: Kind
  readonly group?: string
  readonly deduplicationId?: string
  /** Until faults stop, an API destination answers it with 503, and the queue refuses any call that holds it. */
  readonly bad?: boolean
}

export interface Policy {
  readonly retries: number
  readonly ageSeconds: number
}

export interface Subscribe {
  readonly do: 'subscribe'
  readonly who: string
  readonly bus: BusName
  readonly target: TargetName
  readonly policy: Policy
  readonly only?: Kind
  readonly fifo?: boolean
  readonly replays?: boolean
  readonly stopped?: boolean
  readonly transforms?: boolean
  /** Uses WITH_METADATA, unless it `transforms`. */
  readonly withMetadata?: boolean
  readonly parameters?: ParameterStyle
  readonly deadLetters?: boolean
  /** Gives a queue's or a bus's batches ten seconds to fill. */
  readonly gathers?: boolean
}

export type Change =
  | { readonly do: 'filter'; readonly only?: Kind; readonly transforms?: boolean; readonly parameters?: ParameterStyle }
  | { readonly do: 'churn'; readonly changes: number }
  | { readonly do: 'policy'; readonly policy: Policy }
  | { readonly do: 'resume'; readonly latest?: boolean; readonly fails?: boolean }
  | { readonly do: 'stop' | 'delete' | 'revoke' | 'redrive' | 'send-missed' | 'dismiss' }

export type Request =
  | ClassicRequest
  | PipeRequest
  | Subscribe
  | (Change & { readonly who: string })
  | { readonly do: 'publish'; readonly bus: BusName; readonly events: readonly EventSpec[] }
  | { readonly do: 'retain'; readonly bus: BusName; readonly days: number; readonly keeps?: boolean }
  /** Erases an acknowledged event, counting back from the latest. */
  | { readonly do: 'erase'; readonly back: number }
  | { readonly do: 'rotate' | 'deauthorize' }

/** An API call to one node. If it `races`, the next step does not wait for its answer. */
export type Call = Request & { readonly node: number; readonly races?: boolean }

/** A fault that fires after the node has crossed its ports `after` more times. Each call and each answer counts. */
export type FaultTrigger = { readonly node: number; readonly after: number } & (
  | { readonly do: 'crash'; readonly downMs: number; readonly losesTables?: boolean }
  | { readonly do: 'freeze'; readonly ms: number }
  | { readonly do: 'fail' }
)

export type EnvironmentStep =
  | { readonly do: 'wait' | 'leap' | 'store-away'; readonly ms: number }
  | { readonly do: 'restart'; readonly node: number; readonly downMs: number }
  /** Restarts a node. From then on nodes start with `hook` signed by that secret, or without the setting. */
  | { readonly do: 'sign'; readonly node: number; readonly secret?: number }
  /** The answers are given in turn, round and round. */
  | {
      readonly do: 'answer'
      readonly target: TargetName | 'token' | 'dead-letters'
      readonly answers: readonly FixedAnswer[]
    }

export type Step = Call | FaultTrigger | EnvironmentStep

export interface Story {
  /** Decides ids, jitter and the store's delays. */
  readonly seed: number
  readonly stage: Stage
  readonly steps: readonly Step[]
}
