import { MessageChannel } from 'node:worker_threads'
import type { Clock } from '../../support/clock.js'
import { shown } from '../arguments.js'
import { DAY_MS } from '../../../domain/support/time.js'
import { START_MS } from '../time.js'

// A `MessageChannel` yields to the event loop, because fake timers replace `setImmediate` and `process.nextTick`.
const waiting: (() => void)[] = []
let channel: MessageChannel | undefined

const open = (): MessageChannel => {
  const opened = new MessageChannel()
  opened.port1.on('message', () => {
    const action = waiting.shift()
    if (waiting.length === 0) opened.port1.unref()
    action?.()
  })
  return opened
}

/** Runs `action` once every promise that can settle has done so. */
const onNextTurn = (action: () => void): void => {
  channel ??= open()
  if (waiting.push(action) === 1) channel.port1.ref()
  channel.port2.postMessage(undefined)
}

/** Runs each action on its own turn of the event loop. `quiet` resolves once no action is left, without polling. */
const createTurnQueue = () => {
  const actions: (() => void)[] = []
  const listeners: (() => void)[] = []
  const takeTurn = () => (actions.shift() ?? listeners.shift())?.()
  const join = (queue: (() => void)[]) => (action: () => void) => {
    queue.push(action)
    onNextTurn(takeTurn)
  }
  return { soon: join(actions), quiet: () => new Promise<void>(join(listeners)) }
}

/** A clock that moves only when told to. Work takes none of its time, unless the work waits for one of its timers. */
export interface VirtualClock extends Clock {
  /** Runs everything that falls due on the way. */
  advance(spanMs: number): Promise<void>
  /** As when the machine's clock is set forward. */
  leap(spanMs: number): Promise<void>
  /** Stops at the first moment when the condition is met, and says whether it was. */
  advanceUntil(isMet: () => boolean, spanMsMax: number): Promise<boolean>
  /** Lets as much time pass as `work` needs, up to a day. */
  runUntil<A>(work: Promise<A>): Promise<A>
  /** Keeps time still until `work`, which waits for something real, has ended. */
  stillDuring<A>(work: Promise<A>): Promise<A>
  /** Resolves once the work in hand has gone as far as it can by itself. Runs no timer. */
  quiet(): Promise<void>
}

interface Timer {
  readonly dueMs: number
  readonly action: () => void
}

const checkSpan = (spanMs: number): void => {
  if (!Number.isSafeInteger(spanMs) || spanMs < 0)
    throw new RangeError(`The clock moves forward by a whole number of milliseconds, which ${shown(spanMs)} is not.`)
}

/** Creates a virtual clock. `idle` is for ports that do real I/O, and resolves when they have finished. */
export const createVirtualClock = (idle?: () => unknown, startMs = START_MS): VirtualClock => {
  let timeMs = startMs
  let recordLeap: Parameters<Clock['onLeap']>[0] | undefined
  const { soon, quiet } = createTurnQueue()
  /** The next timer to fire is last. Those due together fire in the order in which they were set. */
  const timers: Timer[] = []
  const realWork = new Set<Promise<unknown>>()

  const waitUntilIdle = async (): Promise<void> => {
    for (;;) {
      if (idle) await idle()
      await quiet()
      if (realWork.size === 0) return
      await Promise.allSettled(realWork)
    }
  }

  const fireNextBy = (endMs: number): boolean => {
    const next = timers.at(-1)
    if (!next || next.dueMs > endMs) return false
    timers.pop()
    timeMs = Math.max(timeMs, next.dueMs)
    next.action()
    return true
  }

  const advanceUntil = async (isMet: () => boolean, spanMs: number): Promise<boolean> => {
    checkSpan(spanMs)
    const endMs = timeMs + spanMs
    do {
      await waitUntilIdle()
      if (isMet()) return true
    } while (fireNextBy(Math.max(endMs, timeMs)))
    timeMs = Math.max(timeMs, endMs)
    return false
  }

  const advance = async (spanMs: number): Promise<void> => void (await advanceUntil(() => false, spanMs))

  return {
    nowMs: () => timeMs,
    at(dueMs, action) {
      const timer = { dueMs, action }
      timers.splice(timers.findLastIndex((other) => other.dueMs > dueMs) + 1, 0, timer)
      return () => {
        const place = timers.lastIndexOf(timer)
        if (place >= 0) timers.splice(place, 1)
      }
    },
    soon,
    notBefore: (floorMs) => void (timeMs = Math.max(timeMs, floorMs)),
    onLeap: (record) => void (recordLeap = record),
    advance,
    advanceUntil,
    quiet,

    async leap(spanMs) {
      checkSpan(spanMs)
      await waitUntilIdle()
      const toMs = timeMs + spanMs
      await recordLeap?.(timeMs, toMs)
      timeMs = Math.max(timeMs, toMs)
      await advance(0)
    },

    async runUntil(work) {
      let hasEnded = false
      const end = () => (hasEnded = true)
      work.then(end, end)
      if (await advanceUntil(() => hasEnded, DAY_MS)) return work
      throw new Error("The work is stuck: it has not ended after a day of the clock's time.")
    },

    stillDuring(work) {
      const forget = () => realWork.delete(work)
      realWork.add(work)
      work.then(forget, forget)
      return work
    },
  }
}
