import type { Clock } from '../../support/clock.js'
import type { Ports } from '../../server/ports.js'
import { untilAnyAborts } from '../../support/signals.js'
import type { Sources } from '../../pipes/sources.js'

/** Has every call to a source go through a function. It is told whether the call is one that can fail. */
export const sourcesThrough = (
  sources: Sources,
  through: <A>(call: () => Promise<A>, canFail: boolean) => Promise<A>,
): Sources => ({
  whyUnreachable: (...call) => sources.whyUnreachable(...call),
  whenReadable: (...call) => through(() => sources.whenReadable(...call), false),
  visibilityTimeoutMsOf: (...call) => through(() => sources.visibilityTimeoutMsOf(...call), true),
  receiveMessages: (...call) => through(() => sources.receiveMessages(...call), true),
  deleteMessages: (...call) => through(() => sources.deleteMessages(...call), true),
  changeVisibility: (...call) => through(() => sources.changeVisibility(...call), true),
  listShards: (...call) => through(() => sources.listShards(...call), true),
  shardIterator: (...call) => through(() => sources.shardIterator(...call), true),
  readRecords: (...call) => through(() => sources.readRecords(...call), true),
})

/** Wraps a runtime's ports, so that a test can make its process appear to freeze or die. */
export class KillSwitch {
  readonly #cut = new AbortController()
  readonly #timers = new Set<() => void>()
  /** The calls, answers and timers that are held back while frozen, in order. */
  #held: (() => void)[] | undefined

  /** Aborts when the process is killed. */
  get signal(): AbortSignal {
    return this.#cut.signal
  }

  get isFrozen(): boolean {
    return this.#held !== undefined
  }

  /** Kills the process: from now on no call gets out, and no answer or timer gets in. */
  cut(): void {
    this.#cut.abort()
    for (const cancel of this.#timers) cancel()
  }

  freeze(): void {
    this.#held ??= []
  }

  /** Releases what was held back. `pace` schedules each action separately, as an event loop would. */
  thaw(pace: (action: () => void) => void): void {
    const held = this.#held ?? []
    this.#held = undefined
    for (const action of held) pace(() => this.#pass(action))
  }

  around(ports: Ports): Ports {
    const { ledger, secrets, transport, sources, evaluator, clock } = ports
    return {
      ...ports,
      clock: this.#clockOver(clock),
      ledger: {
        ...ledger,
        append: (...call) => this.#call(() => ledger.append(...call)),
        read: (...call) => this.#call(() => ledger.read(...call)),
        readAll: (...call) => this.#call(() => ledger.readAll(...call)),
        lastPosition: () => this.#call(() => ledger.lastPosition()),
        startAt: (...call) => this.#call(() => ledger.startAt(...call)),
        dropPrefix: (...call) => this.#call(() => ledger.dropPrefix(...call)),
        erasePayloads: ledger.erasePayloads && ((...call) => this.#call(() => ledger.erasePayloads!(...call))),
        follow: (position, signal) =>
          this.#pages(untilAnyAborts([signal, this.signal], (either) => ledger.follow(position, either))),
      },
      secrets: {
        ...secrets,
        get: (...call) => this.#call(() => secrets.get(...call)),
        put: (...call) => this.#call(() => secrets.put(...call)),
        erase: (...call) => this.#call(() => secrets.erase(...call)),
      },
      transport: { ...transport, exchange: (...call) => this.#call(() => transport.exchange(...call)) },
      sources: sources && sourcesThrough(sources, (call) => this.#call(call)),
      evaluator: { ...evaluator, evaluate: (...call) => this.#call(() => evaluator.evaluate(...call)) },
    }
  }

  #pass(action: () => void): void {
    if (this.signal.aborted) return
    if (this.#held) this.#held.push(action)
    else action()
  }

  #call<A>(call: () => Promise<A>): Promise<A> {
    return new Promise((resolve) =>
      this.#pass(() => {
        const answer = call()
        const deliver = () => this.#pass(() => resolve(answer))
        answer.then(deliver, deliver)
      }),
    )
  }

  #pages<Page>(pages: AsyncIterable<Page>): AsyncIterable<Page> {
    const iterator = pages[Symbol.asyncIterator]()
    const next = () => this.#call(() => iterator.next())
    return { [Symbol.asyncIterator]: () => ({ next, return: iterator.return?.bind(iterator) }) }
  }

  #clockOver(clock: Clock): Clock {
    return {
      nowMs: () => clock.nowMs(),
      notBefore: (timeMs) => clock.notBefore(timeMs),
      onLeap: (record) => clock.onLeap((...leap) => (this.signal.aborted ? Promise.resolve() : record(...leap))),
      soon: (action) => clock.soon(() => this.#pass(action)),
      at: (timeMs, action) => {
        if (this.signal.aborted) return () => undefined
        const fire = () => this.#timers.delete(cancel) && action()
        const cancel = clock.at(timeMs, () => this.#pass(fire))
        this.#timers.add(cancel)
        return () => this.#timers.delete(cancel) && cancel()
      },
    }
  }
}
