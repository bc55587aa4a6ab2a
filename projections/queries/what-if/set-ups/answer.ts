// The answer to a comparison of set-ups.
import type { Place, SetUpKind } from '../../../../domain/templates/set-up.js'
import type { FieldChange } from '../../history/changes.js'
import type { MaybeDamaged } from '../../readers/damage.js'
import type { ShownEvent } from '../../search/shown-event.js'
import type { Window } from '../../search/window.js'
import type { Counts, Examples } from '../comparison.js'

/** A rule or a subscriber is named `BUS/NAME`. It has a place if a source defines it. */
export interface Named extends Partial<Place> {
  readonly name: string
}

/**
 * Something that the events could not try.
 *
 * - `stand-in`: a value that only AWS knows, or a secret, decides what matches or what is sent.
 * - `baseline`: what is there now is not wholly known.
 * - `skipped`: part of a source was not read, so it may have changed.
 * - `not-tried`: no event can try this kind of change, such as a pipe's.
 * - `no-events`: the window holds no event of the bus, or none that the changed target would get.
 * - `unseen-events`: the bus had events that were not captured, have no detail, or are another account's.
 */
export interface NotJudged extends Named {
  readonly reason: 'stand-in' | 'baseline' | 'skipped' | 'not-tried' | 'no-events' | 'unseen-events'
  readonly message: string
}

export interface ChangedResource extends Named {
  readonly kind: SetUpKind
  /** A resource is `replaced` if it gets another name or bus. */
  readonly change: 'added' | 'removed' | 'replaced' | 'disabled' | 'enabled' | 'changed' | 'unchanged'
}

/** The counts are of the events that match this rule or subscriber, even if another takes them to the same target. */
export interface ComparedRule extends ChangedResource, Counts {
  readonly changes: readonly FieldChange[]
  readonly targets: readonly (Counts & { readonly targetId?: string; readonly targetArn: string })[]
}

/** Events that a rule or a subscriber takes to some target now, and that would reach none. */
export interface Loss extends Named {
  readonly events: number
  /** `findings` say why, such as which condition of the new pattern the event fails. */
  readonly examples: readonly (ShownEvent & { readonly findings: readonly string[] })[]
}

export interface ChangedSchedule extends Named {
  /** A side is absent if the rule would not fire. A rate is counted from now. */
  readonly before?: { readonly expression: string; readonly next: readonly string[] }
  readonly after?: { readonly expression: string; readonly next: readonly string[] }
}

/** Its own counts go by target ARN: an event is `noLongerMatched` if some target would get it fewer times. */
export interface WhatIfSetUp extends Counts, MaybeDamaged {
  readonly summary: string
  /** Every target would get the same events in the same form, no schedule changes, and everything was judged. */
  readonly harmless: boolean
  /** The events that reach some target now, and would reach none. */
  readonly noLongerDelivered: number
  readonly notJudged: readonly NotJudged[]
  readonly losses: readonly Loss[]
  /** The rules and subscribers of either side. */
  readonly rules: readonly ComparedRule[]
  /** The other resources that would change. */
  readonly resources: readonly ChangedResource[]
  readonly targets: readonly (Counts & { readonly targetArn: string })[]
  readonly schedules: readonly ChangedSchedule[]
  readonly examples: Examples
  /** An event that a rule or a subscriber passed on to another of the buses counts once. */
  readonly events: number
  readonly windows: readonly (Window & { readonly bus: string; readonly busArn: string })[]
  /** What was compared with what, in a sentence. */
  readonly basis: string
  readonly notes: readonly string[]
}
