import * as E from 'fp-ts/lib/Either.js'

/** AWS's exception names, less the `Exception` suffix. */
export type RefusalCode =
  | 'AccessDenied'
  | 'ConcurrentModification'
  | 'Conflict'
  | 'IdempotentParameterMismatch'
  | 'Internal'
  | 'IllegalStatus'
  | 'IncompleteSignature'
  | 'InvalidEventPattern'
  | 'InvalidInput'
  | 'InvalidSignature'
  | 'InvalidState'
  | 'LimitExceeded'
  | 'ManagedRule'
  | 'MissingAuthenticationToken'
  | 'PolicyLengthExceeded'
  | 'PublicPolicy'
  | 'ResourceAlreadyExists'
  | 'ResourceInUse'
  | 'ResourceNotFound'
  | 'Serialization'
  | 'Throttling'
  | 'UnknownOperation'
  | 'UnrecognizedClient'
  | 'Validation'

/** Why a call changed nothing. The ledger keeps the message, so it never quotes a secret or a payload. */
export interface Refusal {
  readonly code: RefusalCode
  readonly message: string
  /** More detail than AWS's message gives. `history` and our own commands show it, and an SDK is not sent it. */
  readonly reason?: string
  /** When the filter quota allows the next change, if it is what refused this one. */
  readonly allowedAtMs?: number
  /**
   * Marks an `Internal` refusal that is known to have recorded nothing. After any other, an append may have succeeded
   * without our learning so.
   */
  readonly changedNothing?: true
}

export const withReason = ({ reason, ...refusal }: Refusal): Refusal =>
  reason === undefined ? refusal : { ...refusal, message: `${refusal.message} ${reason}` }

export type Result<A> = E.Either<Refusal, A>

/** What a decider answers: a refusal, or the domain events to append together. */
export type Decision<Event> = Result<readonly Event[]>

export const refuse = (code: RefusalCode, message: string): Result<never> => E.left({ code, message })

/** Refuses a change that was prepared for an earlier state of its resource. */
export const changedMeanwhile = (what: string): Result<never> =>
  refuse(
    'ConcurrentModification',
    `Somebody changed ${what} meanwhile, so nothing was changed. Look at its history, and try again.`,
  )
