import { clearTimeout, setTimeout } from 'node:timers'
import {
  answerOfHandled,
  checked,
  isResponse,
  replyOfResponse,
  type Answer,
  type FixedAnswer,
  type Handled,
  type TargetRequest,
} from '../fakes/answers.js'
import type { VirtualClock } from '../fakes/virtual-clock.js'

const EVERY_TARGET = '*'

/** A timeout in real time. It turns a deadlock into an error, and has no effect on a test that passes. */
const TIMEOUT_MS = 10_000

const STUCK = `A target's function has not returned after ${TIMEOUT_MS / 1000} s. The bus's clock waits for it, so it cannot wait for that clock: answer 'hang' or { afterMs } instead.`

const withTimeout = <A>(work: Promise<A>): Promise<A> =>
  new Promise((resolve, reject) => {
    const timer = setTimeout(() => reject(new Error(STUCK)), TIMEOUT_MS)
    void work.then(resolve, reject).then(() => clearTimeout(timer))
  })

/** The answers that targets have yet to give. `fail` is told what a test's function threw. */
export class Scripts {
  readonly #byAddress = new Map<string, { readonly answers: readonly Answer[]; used: number }>()
  /** The addresses that nothing had when they were scripted, and that no request has had since. */
  readonly doubtful = new Set<string>()

  constructor(
    private readonly clock: VirtualClock,
    private readonly fail: (error: unknown) => void,
  ) {}

  /** `isInUse` says whether anything could yet send a request to the address. */
  set(address: string, answers: readonly Answer[], isInUse = true): void {
    if (answers.length === 0) throw new TypeError('A script needs at least one answer.')
    for (const answer of answers) if (typeof answer !== 'function') checked(answer)
    if (!isInUse && !this.#byAddress.has(address)) this.doubtful.add(address)
    if (isInUse) this.doubtful.delete(address)
    this.#byAddress.set(address, { answers, used: 0 })
  }

  /** Returns the next answer of the most specific script that covers the request. A script's last answer repeats. */
  answer(request: TargetRequest): FixedAnswer | undefined | Promise<FixedAnswer | undefined> {
    const { subscriberArn, targetId, targetArn, url, isDeadLetter } = request
    // An outage of a subscriber's target should not also take away the queue that hears of it.
    const isDelivery = targetArn !== '' && !isDeadLetter
    const own = [targetArn, url.split('?', 1)[0] ?? url]
    const addresses = isDelivery ? [addressOfTarget(subscriberArn, targetId), subscriberArn, ...own, EVERY_TARGET] : own
    for (const address of addresses) this.doubtful.delete(address)
    const script = addresses.map((address) => this.#byAddress.get(address)).find(Boolean)
    const answer = script?.answers[Math.min(script.used++, script.answers.length - 1)]
    if (typeof answer !== 'function') return answer
    try {
      const given = answer(request)
      return isPromise(given) || isResponse(given) ? this.#later(Promise.resolve(given)) : answerOfHandled(given)
    } catch (error) {
      return this.#failed(error)
    }
  }

  /** A timer holds the answer back, so that answers arrive in the order of their requests and not as they finish. */
  #later(given: Promise<Handled>): Promise<FixedAnswer | undefined> {
    const answer = withTimeout(
      given.then(async (handled) => (isResponse(handled) ? replyOfResponse(handled) : handled)),
    )
      .then(answerOfHandled)
      .catch((error: unknown) => this.#failed(error))
    void this.clock.stillDuring(answer)
    return new Promise((resolve) => this.clock.at(this.clock.nowMs(), () => resolve(answer)))
  }

  #failed(error: unknown): FixedAnswer {
    this.fail(error)
    return 500
  }
}

/** The address of one of a rule's targets. No ARN has a space. */
export const addressOfTarget = (ruleArn: string, targetId = ''): string => `${ruleArn} ${targetId}`

export const withoutQuery = (address: string): string => {
  const { origin, pathname } = new URL(address)
  return origin + pathname
}

/** Avoids `instanceof`, because some test runners have their own `Promise`. */
const isPromise = (value: unknown): value is Promise<Handled> =>
  typeof (value as { then?: unknown } | undefined)?.then === 'function'
