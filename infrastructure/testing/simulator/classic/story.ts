// The steps of a story that use classic buses, rules, archives and replays.
import type { EventSpec, Kind, Policy, TargetName } from '../story.js'

/** A story may delete `shop`, and create it again. Each bus has at most one archive, which has the bus's name. */
export type ClassicBusName = 'default' | 'shop'
/** Besides a subscriber's targets, there are the other classic bus and a log group. */
export type RuleTargetName = TargetName | 'peer' | 'logs'
/** A `faulty` template gives malformed JSON for a refund. */
export type InputStyle = 'constant' | 'path' | 'template' | 'faulty'

export interface PutRule {
  readonly do: 'put-rule'
  readonly only?: Kind
  readonly disabled?: boolean
  /** A rule of the default bus then has a schedule with this period, which is a whole number of hours or divides one. */
  readonly everyMinutes?: number
  /** Writes the schedule as `cron(…)`, if its period is an hour or less. */
  readonly cron?: boolean
  /** A rule that has a schedule then has no pattern. */
  readonly scheduleOnly?: boolean
}

export interface PutTarget {
  readonly do: 'put-target'
  readonly id: string
  readonly target: RuleTargetName
  readonly policy: Policy
  readonly input?: InputStyle
  /** Gives the target parameters, some of which are paths. */
  readonly dynamic?: boolean
  readonly deadLetters?: boolean
}

export type RuleChange =
  | PutRule
  | PutTarget
  | { readonly do: 'remove-target'; readonly id: string }
  /** A deletion removes the targets first. */
  | { readonly do: 'enable-rule' | 'disable-rule' | 'delete-rule' }
  /** Without an `id`, it is for every target of the rule. */
  | { readonly do: 'redrive-rule' | 'dismiss-rule'; readonly id?: string }

export type ClassicRequest = { readonly bus: ClassicBusName } & (
  | (RuleChange & { readonly rule: string })
  /** A `backdated` request gives its events a time that is ten minutes ago. */
  | { readonly do: 'put-events'; readonly events: readonly EventSpec[]; readonly backdated?: boolean }
  /** A deletion removes the bus's rules first, and its archive's by force. */
  | { readonly do: 'create-bus' | 'delete-bus' }
  /** Creates the archive, or updates it if it exists. */
  | { readonly do: 'archive'; readonly only?: Kind; readonly days?: number }
  | { readonly do: 'delete-archive' }
  /** Replays all that the archive holds, to one rule or to all of them. It may be cancelled at once. */
  | { readonly do: 'replay'; readonly rule?: string; readonly cancels?: boolean }
)
