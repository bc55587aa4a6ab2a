import * as E from 'fp-ts/lib/Either.js'
import type { Entry } from '../publishing/events.js'
import type { CallObserved, ObservedStep, StepContents, SubscriberObserved } from './events.js'

export interface Captured {
  readonly kind: 'captured'
  readonly entry: Entry & Required<Pick<Entry, 'seen'>>
  readonly payload: Uint8Array
  /** Set if the evidence says which bus the event was on. */
  readonly busArn?: string
}

export interface Described {
  readonly kind: 'described'
  readonly observed: SubscriberObserved
  /** Members that this release does not know, and so does not keep. */
  readonly unknownMembers: readonly string[]
}

/** A call that changed, or tried to change, the rule or subscriber with this ARN. */
export interface SeenCall {
  readonly kind: 'call'
  readonly arn: string
  readonly call: CallObserved
}

export interface SeenStep {
  readonly kind: 'step'
  readonly busArn: string
  readonly step: ObservedStep
  readonly contents: StepContents
}

/** Something that is counted and reported, and not stored. */
export interface Remark {
  readonly kind: 'remark'
  readonly about: 'unrelated' | 'transformed' | 'partial' | 'no-attributes'
}

/** One thing that was seen on AWS. */
export type ImportDocument = Captured | Described | SeenCall | SeenStep | Remark

/** A `Left` says what is wrong, and never quotes a payload. */
export type Read = E.Either<string, readonly ImportDocument[]>

export const remark = (about: Remark['about']): Remark => ({ kind: 'remark', about })

export const skipped: Read = E.right([remark('unrelated')])
