import * as E from 'fp-ts/lib/Either.js'
import type { AnyShape, Shape } from '../../domain/aws/shape.js'
import { refuseUnknownMembers } from '../../domain/aws/unknown-members.js'
import { decodeRequest } from '../../domain/aws/violations.js'
import type { Caller } from '../../domain/event-sourcing/recorded.js'
import type { Result } from '../../domain/event-sourcing/refusal.js'
import type { ExpectedRevision } from '../../projections/queries/undelivered/choosing.js'

/** One call of an operation. It is also the metadata of the domain events that the call records. */
export interface Call {
  /** The operation's name. */
  readonly cause: string
  readonly caller: Caller
  /** If it is given, the call is refused unless its resource is still at this revision. It is not recorded. */
  readonly expected?: ExpectedRevision
}

/**
 * Returns the ARN of the resource that a refused call was about. The request may have any shape, and `textOf` returns
 * one of its members if that is text.
 */
export type ResourceIn = (textOf: (member: string) => string | undefined, caller: Caller, input: unknown) => string

/** An API operation, apart from any wire protocol. Times are `Date`s, and undefined members are left out. */
export interface Operation {
  readonly request: AnyShape
  /** Refuses the members that `run` would drop. */
  checkMembers(input: unknown): Result<void>
  /** It is needed where a request names its resource by more than one member, or by a name that both APIs may have. */
  readonly resourceIn?: ResourceIn
  run(input: unknown, call: Call): Promise<Result<object>>
}

type Handler<Request> = (request: Request, call: Call) => Result<object> | Promise<Result<object>>

const refusingWith =
  (code: 'InvalidInput' | 'Validation') =>
  <Request>(shape: Shape<Request>, handle: Handler<Request>, resourceIn?: ResourceIn): Operation => ({
    request: shape,
    resourceIn,
    checkMembers: (input) => refuseUnknownMembers(shape, input, code),
    async run(input, call) {
      const request = decodeRequest(shape, input, code)
      return E.isLeft(request) ? request : handle(request.right, call)
    },
  })

/** An operation of the Custom Event Bus API. */
export const operation = refusingWith('InvalidInput')

/** An operation of the classic API, which has another name for a broken constraint. */
export const classicOperation = refusingWith('Validation')
