import { subscriberSource } from '../../../domain/aggregates/subscriber/subscriptions.js'
import { ProcessManager } from '../../../domain/delivery/process-manager.js'
import { createMemoryTables } from '../../../infrastructure/storage/tables/memory-tables.js'
import { createDeliveries } from '../../../projections/delivery/deliveries.js'
import { BUSY, DAY, published, REQUEST, START_MS, subscriberOf } from './usual.js'

/** A process manager that never comes to rest fails its test instead of hanging it. */
const ROUNDS_MAX = 1000

export const OK = { request: REQUEST, status: 200 }
export const FAILED = { request: REQUEST, status: 503, failure: BUSY, targetRequestId: 'r' }
export const SMALL = { bytes: 10, extraBytes: 0 }

/**
 * The process manager over the real projection of deliveries, with a shell that performs each effect at once, unless
 * the test holds that type of effect back. A first retry comes after 500 ms, since the jitter is zero.
 */
export class Shell {
  nowMs = START_MS
  retentionMs = DAY
  keepsUndelivered = false
  /** Every effect so far, each with `askedMs`, counted from the start. */
  effects = []
  /** Every domain event in the deliveries streams. */
  ledger = []
  // Each of these three may return `undefined`, which stands for an internal error.
  prepare = (_pending) => SMALL
  answer = (_delivery) => OK
  write = (_letter) => ({})
  deliveries = createDeliveries(
    createMemoryTables(),
    { note() {}, remove() {} },
    { hasAny: () => false },
    () => [],
    () => {},
  )
  #held = new Set()
  #waiting = []
  #timers = new Map()
  #records = { bus: [], other: [] }
  #latest = new Map()

  constructor({ rate = undefined, propagationDelayMs = 0, bytesMax = 128 * 2 ** 20 } = {}) {
    this.bytesMax = bytesMax
    this.propagationDelayMs = propagationDelayMs
    this.view = {
      ...this.deliveries,
      timeline: () => [],
      retentionOf: () => ({ periodMs: this.retentionMs, floorMs: 0 }),
      keepsUndelivered: () => this.keepsUndelivered,
      publishedBeforeSequence: (busId) => 100 * this.#records[busId].length,
      isErased: () => false,
      hasErasures: () => false,
      ratePerSecondOf: () => rate,
    }
    this.restart(['bus', 'other'])
  }

  /** A new process manager, with those buses. Whatever the old one had under way is lost. */
  restart(busIds = ['bus']) {
    this.#held.clear()
    this.#waiting = []
    this.#timers.clear()
    this.manager = new ProcessManager(this.view, this.propagationDelayMs, { callsMax: 6000, bytesMax: this.bytesMax })
    this.manager.handle({ type: 'takeBuses', busIds })
    return this
  }

  subscribe(members = {}) {
    return this.#change(subscriberOf(members), 0, { type: 'SubscriberCreated' })
  }

  update({ id = 's', ...members }, event = { type: 'SubscriberUpdateAccepted' }) {
    const { subscriber, revision } = this.#latest.get(id)
    return this.#change({ ...subscriber, ...members }, revision + 1, event)
  }

  stop = () => this.update({ state: 'STOPPED' })
  resume = (position = 'LAST_PROCESSED') => this.update({ state: 'RUNNING' }, { type: 'SubscriberResumed', position })

  /** One record, of that many events or of an event in each of those groups. They are numbered 0, 1 ..., then 100 ... */
  publish(events = 1, busId = 'bus', bytes = 0) {
    const records = this.#records[busId]
    const data = Array.isArray(events)
      ? events.map((group) => ({ group }))
      : Array(events).fill(bytes ? 'x'.repeat(bytes - 2) : {})
    records.push(published(records.length, this.nowMs, ...data))
    this.manager.handle({ type: 'busEventsPublished', busId })
    return this.settle()
  }

  redrive(...sequences) {
    const { subscriber, revision } = this.#latest.get('s')
    const matches = [{ subscriberId: 's', filterVersion: subscriber.filterVersion, ingestedMs: START_MS, sequences }]
    this.#record('bus', [{ type: 'DeliveriesRedriven', subscriberId: 's', revision, matches }])
    return this.settle()
  }

  hold(...types) {
    for (const type of types) this.#held.add(type)
    return this
  }

  /** Performs the oldest held effect of that type, and goes on holding the rest. */
  allowOne(type) {
    const index = this.#waiting.findIndex((effect) => effect.type === type)
    this.#perform(this.#waiting.splice(index, 1)[0])
    return this.settle()
  }

  allow(type) {
    this.#held.delete(type)
    return this.settle()
  }

  settle() {
    for (let round = 0; round < ROUNDS_MAX; round++) {
      const due = this.#waiting.filter(({ type }) => !this.#held.has(type))
      if (due.length === 0 && !this.manager.hasWork) return this
      this.#waiting = this.#waiting.filter(({ type }) => this.#held.has(type))
      for (const effect of due) this.#perform(effect)
      for (const effect of this.manager.step(this.nowMs)) {
        this.#waiting.push(effect)
        this.effects.push({ ...effect, askedMs: this.nowMs - START_MS })
      }
    }
    throw new Error('The process manager does not come to rest')
  }

  advance(ms) {
    const untilMs = this.nowMs + ms
    for (let round = 0; round < ROUNDS_MAX; round++) {
      const [[key, timer] = []] = [...this.#timers].sort(([, a], [, b]) => a.atMs - b.atMs)
      if (!timer || timer.atMs > untilMs) return Object.assign(this, { nowMs: untilMs })
      this.#timers.delete(key)
      this.nowMs = timer.atMs
      this.manager.handle({ type: 'timerFired', timer })
      this.settle()
    }
    throw new Error('The process manager does not stay asleep')
  }

  asked = (type) => this.effects.filter((effect) => effect.type === type)
  recorded = (type) => this.ledger.filter((event) => event.type === type)
  pendingAttempts = () => this.asked('call').flatMap(({ call }) => call.attempts.map(({ pending }) => pending))
  /** The sequence numbers in each call. */
  calls = () => this.asked('call').map(({ call }) => call.attempts.map(({ pending }) => pending.delivery.sequence))
  callTimes = () => this.asked('call').map(({ askedMs }) => askedMs)
  attempts = () => this.ledger.flatMap(({ attempts = [] }) => attempts)
  ends = (id = 's') => this.deliveries.progressOf(id).ends

  #change(subscriber, revision, event) {
    this.#latest.set(subscriber.id, { subscriber, revision })
    const recorded = { event, revision, timeMs: this.nowMs, endsAppend: true }
    this.deliveries.noteChange(subscriberSource, recorded, subscriber, this.view.publishedBeforeSequence)
    this.manager.handle({ type: 'subscriptionChanged', subscriptionId: subscriber.id })
    return this.settle()
  }

  #record(busId, events) {
    events.forEach((event, index) => {
      const revision = this.ledger.push(event)
      const endsAppend = index === events.length - 1
      const recorded = { event, stream: `deliveries-${busId}`, revision, timeMs: this.nowMs, endsAppend }
      this.deliveries.on.deliveries(recorded)
      this.manager.handle({ type: 'recorded', busId, recorded })
    })
  }

  #perform(effect) {
    const { manager, nowMs } = this
    switch (effect.type) {
      case 'record':
        return this.#record(effect.busId, effect.events)
      case 'read': {
        const records = this.#records[effect.busId].slice(effect.fromSequence / 100, effect.beforeSequence / 100)
        const wanted = records.filter(({ ingestedMs }) => ingestedMs >= (effect.replay?.notBeforeMs ?? 0))
        return manager.handle({ type: 'busEventsRead', read: effect, records: wanted.slice(0, 2) })
      }
      case 'prepare':
        return manager.handle({ type: 'prepared', pending: effect.pending, prepared: this.prepare(effect.pending) })
      case 'call': {
        const results = effect.call.attempts.map(({ pending, prepared: { failure } }) =>
          failure ? { failure } : this.answer(pending.delivery),
        )
        return manager.handle({
          type: results.every(Boolean) ? 'callFinished' : 'callCancelled',
          call: effect.call,
          result: { results, jitter: 0 },
          nowMs,
        })
      }
      case 'write': {
        const result = this.write(effect.letter)
        const messages = [{ sequences: effect.letter.sequences, result }]
        return manager.handle({
          type: result ? 'writeFinished' : 'writeCancelled',
          write: effect,
          result: { messages, jitter: 0 },
          nowMs,
        })
      }
      case 'timer':
        return this.#timers.set(`${effect.kind} ${effect.id}`, effect)
    }
  }
}

/** Gives those answers in turn, and the last from then on. */
export const inTurn =
  (...answers) =>
  () =>
    answers.length > 1 ? answers.shift() : answers[0]
