import { clearTimeout, setTimeout } from 'node:timers'
import { checked, type Answer, type FixedAnswer, type TargetRequest } from '../fakes/answers.js'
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

  constructor(
    private readonly clock: VirtualClock,
    private readonly fail: (error: unknown) => void,
  ) {}

  set(address: string, answers: readonly Answer[]): void {
    if (address !== EVERY_TARGET && !/^(arn:|https?:\/\/)/.test(address))
      throw new TypeError(
        `Script the ARN of a target or a subscriber, a logical id, a URL or '*', which ${address} is not.`,
      )
    if (answers.length === 0) throw new TypeError('A script needs at least one answer.')
    for (const answer of answers) if (typeof answer !== 'function') checked(answer)
    this.#byAddress.set(address.startsWith('http') ? withoutQuery(address) : address, { answers, used: 0 })
  }

  /** Returns the next answer of the most specific script that covers the request. A script's last answer repeats. */
  answer(request: TargetRequest): FixedAnswer | undefined | Promise<FixedAnswer | undefined> {
    const { subscriberArn, targetArn, url, isDeadLetter } = request
    // An outage of a subscriber's target should not also take away the queue that hears of it.
    const isDelivery = targetArn !== '' && !isDeadLetter
    const script =
      (isDelivery ? this.#byAddress.get(subscriberArn) : undefined) ??
      this.#byAddress.get(targetArn) ??
      this.#byAddress.get(url.split('?', 1)[0] ?? url) ??
      (isDelivery ? this.#byAddress.get(EVERY_TARGET) : undefined)
    const answer = script?.answers[Math.min(script.used++, script.answers.length - 1)]
    if (typeof answer !== 'function') return answer
    try {
      const given = answer(request)
      return isPromise(given) ? this.#later(given) : checkedIfAny(given)
    } catch (error) {
      return this.#failed(error)
    }
  }

  /** A timer holds the answer back, so that answers arrive in the order of their requests and not as they finish. */
  #later(given: Promise<FixedAnswer | void>): Promise<FixedAnswer | undefined> {
    const answer = withTimeout(given)
      .then(checkedIfAny)
      .catch((error: unknown) => this.#failed(error))
    void this.clock.stillDuring(answer)
    return new Promise((resolve) => this.clock.at(this.clock.nowMs(), () => resolve(answer)))
  }

  #failed(error: unknown): FixedAnswer {
    this.fail(error)
    return 500
  }
}

const withoutQuery = (address: string): string => {
  const { origin, pathname } = new URL(address)
  return origin + pathname
}

const checkedIfAny = (given: FixedAnswer | void) => (given === undefined ? undefined : checked(given))

/** Avoids `instanceof`, because some test runners have their own `Promise`. */
const isPromise = (value: unknown): value is Promise<FixedAnswer | void> =>
  typeof (value as { then?: unknown } | undefined)?.then === 'function'
