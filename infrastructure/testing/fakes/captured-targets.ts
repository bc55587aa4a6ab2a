import { DEADLINE_MS, isSuccess, type HttpOutcome, type HttpResponse } from '../../../domain/targets/http/exchange.js'
import type { Invocation } from '../../../domain/targets/invocation.js'
import { waitUntil, type Clock } from '../../support/clock.js'
import type { Settings } from '../../settings/settings.js'
import type { DeliveryRef, HttpTransport } from '../../delivery/targets/http/transport.js'
import { NotConnected } from '../../delivery/targets/services/target-adapter.js'
import type { ForwardListener } from '../../delivery/targets/services/forwarder.js'
import type { RouteFunction } from '../../settings/targets.js'
import type { Scripts } from '../bus/scripts.js'
import type { Attempt, FixedAnswer, Reply, TargetRequest } from './answers.js'

type MutableAttempt = { -readonly [Member in keyof Attempt]: Attempt[Member] }

const NO_DELIVERY_REF: DeliveryRef = { subscriberArn: '', targetArn: '', eventIds: [] }
const NO_BYTES = new Uint8Array()
export const TOKEN: Reply = { body: { access_token: 'test-token', token_type: 'Bearer', expires_in: 3600 } }

const lowerCased = (headers: Readonly<Record<string, string | number>>): Record<string, string> =>
  Object.fromEntries(Object.entries(headers).map(([name, value]) => [name.toLowerCase(), String(value)]))

const responseOf = ({ status = 200, headers = {}, body = NO_BYTES, retryAfter }: Reply): HttpResponse => ({
  kind: 'response',
  status,
  headers: { ...lowerCased(headers), ...(retryAfter !== undefined && { 'retry-after': String(retryAfter) }) },
  body: ArrayBuffer.isView(body)
    ? (body as Uint8Array)
    : Buffer.from(typeof body === 'string' ? body : JSON.stringify(body)),
})

const conclude = (attempt: MutableAttempt, failedEventIds: readonly string[]): void => {
  if (failedEventIds.length === 0) return void (attempt.outcome = 'succeeded')
  attempt.failedEventIds = failedEventIds
  attempt.outcome = failedEventIds.length < attempt.eventIds.length ? 'partly-failed' : 'failed'
}

/** A fake for every target. It records each request, and answers as the scripts say, on the virtual clock. */
export class CapturedTargets {
  readonly attempts: Attempt[] = []
  readonly tokenRequests: Attempt[] = []

  constructor(
    private readonly clock: Clock,
    private readonly scripts: Pick<Scripts, 'answer'>,
  ) {}

  readonly transport: HttpTransport = {
    exchange: async ({ method, origin, path, headers }, bytes = NO_BYTES, deliveryRef): Promise<HttpOutcome> => {
      const attempt = this.#note(deliveryRef, { method, url: origin + path, headers: lowerCased(headers), bytes })
      const answer = (await this.scripts.answer(attempt)) ?? 200
      const reply = await this.#play(attempt, !deliveryRef && answer === 200 ? TOKEN : answer, DEADLINE_MS)
      if (reply) {
        const response = responseOf(reply)
        const retryAfter = response.headers['retry-after']
        if (retryAfter !== undefined) attempt.retryAfter = String(retryAfter)
        return response
      }
      return attempt.outcome === 'timed-out' ? { kind: 'timeout' } : { kind: 'network-error', cause: 'ECONNREFUSED' }
    },
    close: () => Promise.resolve(),
  }

  /** Returns the same settings, but with every target that they would reach over a network captured instead. */
  capturing(settings: Settings): Settings {
    const patterns = [...Object.keys(settings.routes), '*']
    const routes = Object.fromEntries(patterns.map((pattern) => [pattern, this.#route]))
    const trustedAccounts = settings.accessKeys?.map(({ account }) => account)
    return { ...settings, routes, endpoints: {}, useAws: false, trustedAccounts }
  }

  /** Forwarding to another bus of the ledger really happens, so it is only recorded. */
  readonly onForward: ForwardListener = (invocation) => {
    const attempt = this.#noteCall(invocation)
    return ({ error, failed = [] }) => {
      const failedEventIds = failed.map(({ eventId }) => eventId)
      if (error) attempt.outcome = 'failed'
      else conclude(attempt, failedEventIds)
    }
  }

  readonly #route: RouteFunction = async (invocation) => {
    const attempt = this.#noteCall(invocation)
    const reply = await this.#play(attempt, (await this.scripts.answer(attempt)) ?? 200, invocation.timeoutMs)
    if (attempt.outcome === 'unreachable') throw new NotConnected('ECONNREFUSED')
    // The caller's own deadline has just passed, so it does not use this answer.
    if (!reply) return { error: { code: 'INVOCATION_DEPENDENCY_INTERNAL', message: 'The target could not be reached' } }
    const { status, body } = responseOf(reply)
    const failed = attempt.failedEventIds?.map((eventId) => ({ eventId }))
    return { status, response: Buffer.from(body).toString(), failed }
  }

  #noteCall({ entries, isDeadLetter, headers, body: bytes, ...deliveryRef }: Invocation): MutableAttempt {
    return this.#note(deliveryRef, {
      method: '',
      url: '',
      headers: lowerCased(headers),
      bytes,
      entries: entries.map(({ eventId, payload, parameters }) => ({
        eventId,
        body: Buffer.from(payload).toString(),
        parameters,
      })),
      ...(isDeadLetter && { isDeadLetter }),
    })
  }

  #note(
    deliveryRef: DeliveryRef | undefined,
    sent: Omit<TargetRequest, keyof DeliveryRef | 'body' | 'at'>,
  ): MutableAttempt {
    const { subscriberArn, targetId, targetArn, eventIds } = deliveryRef ?? NO_DELIVERY_REF
    // A copy, because the bytes may be the ledger's own.
    const bytes = Buffer.from(sent.bytes)
    const [body, at] = [bytes.toString(), this.clock.nowMs()]
    const attempt: MutableAttempt = { subscriberArn, targetArn, eventIds, ...sent, bytes, body, at, outcome: 'pending' }
    if (targetId !== undefined) attempt.targetId = targetId
    ;(deliveryRef ? this.attempts : this.tokenRequests).push(attempt)
    return attempt
  }

  /** Takes the time that the answer takes, and notes the outcome. Resolves with the reply, if one came in time. */
  async #play(attempt: MutableAttempt, answer: FixedAnswer, deadlineMs: number): Promise<Reply | undefined> {
    if (answer === 'unreachable') return void (attempt.outcome = 'unreachable')
    const reply = answer === 'hang' ? { afterMs: Infinity } : typeof answer === 'number' ? { status: answer } : answer
    const { afterMs = 0, failEntries = [] }: Reply = reply
    const failedEventIds = attempt.eventIds.filter((_, place) => failEntries.includes(place))
    const { status = failedEventIds.length > 0 && !attempt.entries ? 500 : 200 }: Reply = reply
    if (afterMs > 0) await waitUntil(this.clock, attempt.at + Math.min(afterMs, deadlineMs))
    if (afterMs >= deadlineMs) return void (attempt.outcome = 'timed-out')
    attempt.status = status
    if (isSuccess(status)) conclude(attempt, failedEventIds)
    else attempt.outcome = 'failed'
    return { ...reply, status }
  }
}
