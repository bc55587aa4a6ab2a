// What the classic API's operations have in common.
import * as E from 'fp-ts/lib/Either.js'
import { parseArn } from './arn.js'
import { integer, structure, text, timestamp, wrapping } from './shape.js'
import { refuse, type Result } from '../event-sourcing/refusal.js'

export const NAME_PATTERN = '[\\.\\-_A-Za-z0-9]+'

export const Name = text({ min: 1, max: 64, pattern: NAME_PATTERN })

export const Description = text({ max: 512 })

export const ByName = structure({ Name })

export const LIST_MEMBERS = {
  NamePrefix: Name,
  NextToken: text({ min: 1, max: 2048 }),
  Limit: integer({ min: 1, max: 100 }),
}

/** A time, which this API's JSON writes as seconds since 1970. */
export const EpochSeconds = wrapping(timestamp, (value, context) =>
  timestamp.validate(typeof value === 'number' ? new Date(Math.round(value * 1000)) : value, context),
)

export type Verb = 'create' | 'describe' | 'update' | 'delete' | 'deauthorize' | 'list'

/** Starts a refusal's message with "Failed to ...", as AWS does. */
export const failingTo =
  (kind: 'connection' | 'api-destination') =>
  (verb: Verb): (<A>(result: Result<A>) => Result<A>) =>
    E.mapLeft(({ code, message }) => ({ code, message: `Failed to ${verb} the ${kind}(s). ${message}` }))

export const invalidParameter = (member: string, reason: string): Result<never> =>
  refuse('Validation', `Parameter ${member} is not valid. Reason: ${reason}`)

export const checkArn = (arn: string): Result<string> =>
  /^arn:[^:]+:[^:]+:[^:]*:[^:]*:./.test(arn)
    ? E.right(arn)
    : invalidParameter(arn, 'Provided Arn is not in correct format.')

export const checkDeadLetterArn = (arn: string): Result<string> =>
  E.flatMap(checkArn(arn), () => {
    const { service } = parseArn(arn)
    if (service !== 'sqs') return refuse('Validation', `${service} is not supported as a dead letter resource.`)
    return arn.endsWith('.fifo')
      ? refuse('Validation', 'SQS FIFO is not supported by Dead Letter Queues.')
      : E.right(arn)
  })

/** AWS's message does not name the limit, so `reason` does. */
export const limitExceeded = (reason?: string): Result<never> =>
  E.left({ code: 'LimitExceeded', message: 'The requested resource exceeds the maximum number allowed.', reason })

/** A list is narrowed by a prefix of the name or by one other member, never by both. */
export const oneFilter = <Member extends string>(
  request: { readonly [Key in Member | 'NamePrefix']?: string },
  member: Member,
): Result<string | undefined> =>
  request.NamePrefix !== undefined && request[member] !== undefined
    ? refuse(
        'Validation',
        `Request failed because only one filter is supported per request, either ${member} or NamePrefix.`,
      )
    : E.right(request[member])

/** Leaves out the undefined members, so that the result can be spread over what they would otherwise erase. */
export const present = <Members extends object>(members: Members): Partial<Members> =>
  Object.fromEntries(Object.entries(members).filter(([, value]) => value !== undefined)) as Partial<Members>
