// Subscribers and what they receive, as naively as possible: lists, scans, and a clock that ticks from one due time to
// the next. It was written from AWS's description, without sight of domain/, so the two agree only by being right.
import { applied, checkRole, checkShape, conditionsOf, DEFAULTS, labelOf, refuseIf } from './settings.js'

const SECOND = 1000
const MINUTE = 60 * SECOND
const DAY = 24 * 60 * MINUTE

const pairOf = ({ Transformer, InvokeConfiguration }) => ({
  Transformer,
  parameters: InvokeConfiguration.HttpParameters,
})

const identityOf = ({ Name, EventBusArn, Type, StartingPosition, PointInTimeConfiguration, State }) => ({
  Name,
  EventBusArn,
  Type,
  StartingPosition,
  PointInTimeConfiguration,
  State,
})

const isTransient = (status) => status >= 500 || [401, 407, 409, 429].includes(status)

export class Model {
  subscribers = []
  events = []
  received = []
  answer = { status: 200 }
  retentionMs = DAY
  /** The rare situations that have come up, so that a test can tell that it has tried them. */
  reached = new Set()

  constructor(nowMs) {
    this.nowMs = this.createdMs = nowMs
  }

  create(request) {
    checkShape(request)
    checkRole(request)
    const { Name, EventBusArn, InvokeConfiguration, Type, StartingPosition, PointInTimeConfiguration } = request
    const fixed = { Name, EventBusArn, InvokeConfiguration, Type, StartingPosition, PointInTimeConfiguration }
    const settings = applied({ ...DEFAULTS, ...JSON.parse(JSON.stringify(fixed)), PointInTimeConfiguration }, request)
    refuseIf(request.FilterConfiguration && !settings.FilterConfiguration)

    const isReplay = StartingPosition === 'POINT_IN_TIME'
    const { PointType, StartingPoint, EndPoint } = PointInTimeConfiguration ?? {}
    refuseIf(isReplay !== (PointInTimeConfiguration !== undefined))
    refuseIf((PointType === 'TIMESTAMP') !== (StartingPoint !== undefined))
    refuseIf(StartingPoint > this.nowMs - 5 * MINUTE)
    const horizonMs = Math.max(this.createdMs, this.nowMs - this.retentionMs)
    refuseIf(StartingPoint < horizonMs)
    refuseIf(EndPoint < (StartingPoint ?? horizonMs))
    const isTaken = this.subscribers.some((other) => !other.isDeleted && other.settings.Name === Name)
    refuseIf(isTaken, 'ResourceAlreadyExists')

    const now = new Date(this.nowMs)
    const subscriber = {
      settings: { ...settings, CreationTime: now, LastModifiedTime: now },
      versions: [pairOf(settings)],
      filterChanges: [],
      endMs: EndPoint?.getTime() ?? Infinity,
      unread: isReplay ? this.events.filter(({ atMs }) => atMs >= (StartingPoint ?? 0)) : [],
      open: [],
    }
    this.subscribers.push(subscriber)
    return { ...identityOf(settings), CreationTime: now }
  }

  find(index, error = 'ResourceNotFound') {
    const subscriber = this.subscribers[index]
    refuseIf(!subscriber || subscriber.isDeleted, error)
    return subscriber
  }

  describe(index) {
    return this.find(index).settings
  }

  update(index, request) {
    checkShape(request)
    const subscriber = this.find(index)
    checkRole(request)
    const before = subscriber.settings
    refuseIf(before.Revoked, 'InvalidState')
    const after = { ...applied(before, request), LastModifiedTime: new Date(this.nowMs) }

    refuseIf(request.ResumePosition && !(before.State === 'STOPPED' && after.State === 'RUNNING'))
    const skips = request.ResumePosition === 'LATEST'
    const isCatchingUp = subscriber.unread.length > 0 || subscriber.open.some(({ type }) => type === 'REPLAY')
    refuseIf(skips && (subscriber.endMs < Infinity || isCatchingUp))

    if (JSON.stringify(conditionsOf(before)) === JSON.stringify(conditionsOf(after))) subscriber.versions.pop()
    else {
      const used = subscriber.filterChanges.filter((atMs) => this.nowMs - atMs < DAY).length
      if (used === 24) this.reached.add('a 25th filter change')
      refuseIf(used === 24, 'LimitExceeded')
      if (subscriber.filterChanges.push(this.nowMs) > 24) this.reached.add('a freed filter change')
    }
    subscriber.versions.push(pairOf(after))
    subscriber.settings = after
    if (skips && subscriber.open.splice(0).length > 0) this.reached.add('a skipped backlog')
    return { ...identityOf(after), LastModifiedTime: after.LastModifiedTime }
  }

  revoke(index) {
    const subscriber = this.find(index, 'AccessDenied')
    if (subscriber.settings.Revoked) return {}
    subscriber.settings = { ...subscriber.settings, Revoked: true, LastModifiedTime: new Date(this.nowMs) }
    return {}
  }

  delete(index) {
    this.find(index).isDeleted = true
    return {}
  }

  publish(events) {
    return events.map((published) => {
      const { groupId, deduplicationId } = published
      const isRepeated = (earlier) =>
        earlier.groupId === groupId &&
        earlier.deduplicationId === deduplicationId &&
        this.nowMs - earlier.atMs < 5 * MINUTE
      if (deduplicationId && this.events.some(isRepeated)) return 'DEDUPLICATED'
      const event = { ...published, atMs: this.nowMs, downMs: 0 }
      this.events.push(event)
      for (const subscriber of this.subscribers) this.offer(subscriber, event, 'LIVE')
      return 'PUBLISHED'
    })
  }

  retain(days) {
    this.retentionMs = days * DAY
  }

  /** Time with the server down ages nothing. */
  restart(downMs) {
    this.nowMs += downMs
    for (const event of this.events) event.downMs += downMs
  }

  offer(subscriber, event, type) {
    const scopes = { DATA: event.data, METADATA: event.metadata, SYSTEM_METADATA: { 'aws:DeliveryType': type } }
    const holds = ([scope, key, values]) => values.includes(scopes[scope]?.[key])
    if (event.atMs > subscriber.endMs || !conditionsOf(subscriber.settings).every(holds)) return
    const version = subscriber.versions.length - 1
    subscriber.open.push({ event, type, version, attempts: 0, ageMs: 0, dueMs: this.nowMs })
  }

  /** The deliveries that only time holds back. */
  eligible() {
    return this.subscribers
      .filter(({ isDeleted, settings }) => !isDeleted && !settings.Revoked && settings.State === 'RUNNING')
      .flatMap((subscriber) => {
        const { open, settings } = subscriber
        const isFirst = (delivery) => open.find(({ event }) => event.groupId === delivery.event.groupId) === delivery
        return open
          .filter((delivery) => settings.Type !== 'FIFO' || !delivery.event.groupId || isFirst(delivery))
          .map((delivery) => ({ subscriber, delivery }))
      })
  }

  /** History is read once its subscriber runs, with the filters of that moment, and goes ahead of the live events. */
  readHistory(subscriber) {
    const live = subscriber.open.splice(0)
    for (const event of subscriber.unread.splice(0)) this.offer(subscriber, event, 'REPLAY')
    subscriber.open.push(...live)
  }

  wait(spanMs) {
    const endMs = this.nowMs + spanMs
    for (const subscriber of this.subscribers) if (subscriber.settings.State === 'RUNNING') this.readHistory(subscriber)
    for (;;) {
      this.expire()
      const eligible = this.eligible()
      const due = eligible.find(({ delivery }) => delivery.dueMs <= this.nowMs)
      if (due) {
        const { subscriber, delivery } = due
        if (!this.attempt(subscriber, delivery)) subscriber.open = subscriber.open.filter((each) => each !== delivery)
      } else if (this.nowMs === endMs) return
      else {
        const nextMs = Math.min(endMs, ...eligible.map(({ delivery }) => delivery.dueMs))
        for (const { delivery } of eligible) delivery.ageMs += nextMs - this.nowMs
        this.nowMs = nextMs
      }
    }
  }

  expire() {
    this.events = this.events.filter(({ atMs, downMs }) => this.nowMs - atMs - downMs <= this.retentionMs)
    for (const subscriber of this.subscribers) {
      const kept = subscriber.open.filter(({ event }) => this.events.includes(event))
      if (kept.length < subscriber.open.length && subscriber.settings.State === 'STOPPED')
        this.reached.add('expiry while stopped')
      subscriber.open = kept
      subscriber.unread = subscriber.unread.filter((event) => this.events.includes(event))
    }
  }

  /** Returns whether there will be another. */
  attempt(subscriber, delivery) {
    const { MaxRetryAttempts, MaxEventAgeInSeconds } = subscriber.settings.RetryPolicy
    const isExhausted = (afterMs) =>
      delivery.attempts > MaxRetryAttempts || delivery.ageMs + afterMs > MaxEventAgeInSeconds * SECOND
    // The policy may have been tightened since the last attempt.
    if (isExhausted(0)) return false

    const { event, type, version } = delivery
    const { Transformer, parameters } = subscriber.versions[version]
    const bodies = {
      RAW: () => event.data,
      WITH_METADATA: () => ({ Data: event.data, Metadata: event.metadata ?? {}, type }),
      JSONATA: () => ({ via: labelOf(Transformer.JsonataConfiguration), Data: event.data }),
    }
    this.received.push({
      to: this.subscribers.indexOf(subscriber),
      atMs: this.nowMs,
      id: event.id,
      body: bodies[Transformer.Type](),
      header: parameters?.HeaderParameters?.['x-via'],
    })
    if (version < subscriber.versions.length - 1) this.reached.add('a delivery under an old version')
    if (type === 'REPLAY') this.reached.add('a replayed event')
    if (subscriber.settings.Type === 'FIFO' && delivery.attempts > 0 && subscriber.open.length > 1)
      this.reached.add('a retry under FIFO')

    delivery.attempts++
    // Failures name a wait that is longer than any backoff, so the model need not know the product's jitter.
    const { status, retryAfterSeconds } = this.answer
    if (!isTransient(status) || retryAfterSeconds < 0) return false
    delivery.dueMs = this.nowMs + retryAfterSeconds * SECOND
    if (delivery.attempts > MaxRetryAttempts) this.reached.add('the last retry')
    else if (isExhausted(retryAfterSeconds * SECOND)) this.reached.add('the age limit')
    return !isExhausted(retryAfterSeconds * SECOND)
  }
}
