// What a test can have a target do, and what it sees of the requests that the target got.

import type { TargetParameters } from '../../../domain/targets/parameter-blocks.js'
import { isPlain, shown, wholeNumber } from '../arguments.js'

export interface Entry {
  readonly eventId: string
  readonly body: string
  /** The target's block, such as `{ SqsParameters: … }`, with its expressions resolved. */
  readonly parameters: TargetParameters
}

/** A request as its target saw it, secrets included. */
export interface TargetRequest {
  /** Empty in a request for an OAuth token, like `targetArn` and `eventIds`. */
  readonly subscriberArn: string
  /** The target's `Id`, if `subscriberArn` is a rule's. A dead letter has that of the target that failed. */
  readonly targetId?: string
  readonly targetArn: string
  readonly eventIds: readonly string[]
  /** Set for a message to an on-failure queue, which is then `targetArn`. */
  readonly isDeadLetter?: true
  /** For any target but an API destination: each event's part of the call, in the order of `eventIds`. */
  readonly entries?: readonly Entry[]
  /** Empty for any target but an API destination, like `url`. */
  readonly method: string
  readonly url: string
  /** By lower-case name. */
  readonly headers: Readonly<Record<string, string>>
  /** `bytes`, read as UTF-8. */
  readonly body: string
  readonly bytes: Uint8Array
  /** When it was sent, in milliseconds since the epoch. */
  readonly at: number
}

export type Outcome = 'pending' | 'succeeded' | 'failed' | 'partly-failed' | 'timed-out' | 'unreachable'

export interface Attempt extends TargetRequest {
  readonly outcome: Outcome
  readonly status?: number
  /** The entries that were refused in an answer that was otherwise a success. */
  readonly failedEventIds?: readonly string[]
  /** The answer's `Retry-After` header. */
  readonly retryAfter?: string
}

export interface Reply {
  /** 200 unless given. */
  readonly status?: number
  readonly headers?: Readonly<Record<string, string | number>>
  /** Anything but text and bytes is sent as JSON. */
  readonly body?: string | object
  /** The `Retry-After` header: seconds, or an HTTP date. */
  readonly retryAfter?: number | string
  /** How much of the bus's time the target takes. Past the deadline, the attempt times out. */
  readonly afterMs?: number
  /** The places in a batch, from 0, of the entries to refuse. An API destination's one entry is refused with a 500. */
  readonly failEntries?: readonly number[]
}

/** A number is a status. `hang` never answers, and `unreachable` refuses the connection. */
export type FixedAnswer = number | 'hang' | 'unreachable' | Reply

/** What a Lambda function behind a URL or API Gateway returns. Its other members are ignored. */
export interface ProxyResult {
  readonly statusCode: number
  readonly headers?: Readonly<Record<string, string | number | boolean>>
  readonly body?: string
  readonly isBase64Encoded?: boolean
}

/** The part of `fetch`'s `Response` that is read. */
export interface FetchResponse {
  readonly status: number
  readonly headers: { forEach(visit: (value: string, name: string) => void): void }
  arrayBuffer(): Promise<ArrayBuffer>
}

export type Handled = FixedAnswer | ProxyResult | FetchResponse | void

/** A handler takes none of the bus's time, however long it runs. Returning nothing is a 200. */
export type Handler = (request: TargetRequest) => Handled | Promise<Handled>

export type Answer = FixedAnswer | Handler

/** `times(2, 503), 200` is "503 twice, then 200". */
export const times = (count: number, answer: Answer): Answer[] =>
  Array<Answer>(wholeNumber('The count of times', count)).fill(answer)

const REPLY_MEMBERS = ['status', 'headers', 'body', 'retryAfter', 'afterMs', 'failEntries']

const isHeaderValue = (value: unknown): boolean => typeof value === 'string' || typeof value === 'number'

const problemOf = (answer: FixedAnswer): string | undefined => {
  if (answer === 'hang' || answer === 'unreachable') return undefined
  if (typeof answer === 'number') return problemOf({ status: answer })
  if (!isPlain(answer)) return "give a status, 'hang', 'unreachable' or a reply, which is a plain object"
  const { status = 200, headers = {}, retryAfter = 0, afterMs = 0, failEntries = [] } = answer
  if (Object.keys(answer).some((member) => !REPLY_MEMBERS.includes(member)))
    return `a reply has only ${REPLY_MEMBERS.join(', ')}`
  if (!isPlain(headers) || ![retryAfter, ...Object.values(headers)].every(isHeaderValue))
    return 'headers is a plain object, whose values are text or numbers, like retryAfter'
  if (!Array.isArray(failEntries) || !failEntries.every(Number.isInteger)) return 'failEntries is a list of places'
  if (!Number.isInteger(status) || status < 200 || status > 599) return 'a status is from 200 to 599'
  return Number.isInteger(afterMs) && afterMs >= 0 ? undefined : 'afterMs is a whole number, at least 0'
}

/** Validates an answer. Tests are often untyped, and a misspelt answer that counted as a 200 would let one pass. */
export const checked = (answer: FixedAnswer): FixedAnswer => {
  const problem = problemOf(answer)
  if (problem) throw new TypeError(`A target cannot answer ${shown(answer)}: ${problem}.`)
  return answer
}

const hasMember = (value: unknown, member: string): boolean => typeof value === 'object' && !!value && member in value

/** Avoids `instanceof`, because some test runners and frameworks have their own `Response`. */
export const isResponse = (handled: Handled): handled is FetchResponse => hasMember(handled, 'arrayBuffer')

export const replyOfResponse = async (response: FetchResponse): Promise<Reply> => {
  const headers: Record<string, string> = {}
  response.headers.forEach((value, name) => (headers[name] = value))
  return { status: response.status, headers, body: new Uint8Array(await response.arrayBuffer()) }
}

/** Validates what a handler returned, and converts a Lambda function's result. */
export const answerOfHandled = (handled: Exclude<Handled, FetchResponse>): FixedAnswer | undefined => {
  if (handled === undefined) return undefined
  if (!hasMember(handled, 'statusCode')) return checked(handled as FixedAnswer)
  const { statusCode: status = NaN, headers, body, isBase64Encoded } = handled as ProxyResult
  return checked({
    status,
    headers: Object.fromEntries(Object.entries(headers ?? {}).map(([name, value]) => [name, String(value)])),
    body: isBase64Encoded ? Buffer.from(body ?? '', 'base64') : (body ?? undefined),
  })
}
