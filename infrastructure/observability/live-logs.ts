import { setTimeout as delay } from 'node:timers/promises'
import { isIn, isOfDelivery, type DomainEvent } from '../../domain/catalogue.js'
import type { DeliveryEvent } from '../../domain/delivery/events.js'
import type { RecordedEvent } from '../../domain/event-sourcing/recorded.js'
import { idOf } from '../../domain/event-sourcing/streams.js'
import type { QueryContext } from '../../projections/queries/context/query.js'
import type { LogRecord } from '../../projections/queries/logs/log-record.js'
import type { LogWriter } from '../../projections/queries/logs/log-writer.js'
import { afterErasure, withoutContents } from '../../projections/queries/logs/log-contents.js'
import { isLogged, logEventsIn, type LogEvent } from '../../projections/queries/logs/log-events.js'
import { isOfWebhook, sourceOf } from '../../projections/metrics/source-calls.js'
import { loggingOf, webhookRecordOf } from '../../projections/queries/logs/webhook-records.js'
import { escapeControls } from '../support/escape-controls.js'
import type { Context } from '../runtime/context.js'

export type IsErased = (record: Pick<LogRecord, 'eventId' | 'resource_arn' | 'timestamp'>) => boolean

/** Takes whole lines. It is not called again until it has settled. */
export interface LogSink {
  (lines: string): Promise<void>
  /** If true, the sink is given nothing that derives from a bus event's contents. */
  readonly omitsContents?: boolean
  /** Takes the contents out of those lines. Resolves with a sentence on each place where it could not. */
  readonly erase?: (isErased: IsErased) => Promise<string[]>
}

export const lineOf = (record: object): string => `${escapeControls(JSON.stringify(record))}\n`

/** An entry of the queue. A webhook's record needs no lookup, so it is queued already built. */
type Waiting = LogEvent | LogRecord

const WAITING_RECORDS_MAX = 100_000
const WAITING_BYTES_MAX = 32 * 2 ** 20
const WRITTEN_AT_ONCE = 256 * 1024
const CLOSE_TIMEOUT_MS = 2000

/** Writes the log records of what this node appends, some time after it has. Delivery never waits for it. */
export class LiveLogs {
  /** The subscribers that have logs on, or had when deleted. While there is none, a record costs nothing. */
  readonly #logging = new Set<string>()
  /** Those of them that are deleted, until their last deliveries have ended. */
  readonly #leaving = new Set<string>()
  readonly #dropped = new Map<string, number>()
  #append: RecordedEvent<DeliveryEvent>[] = []
  #waiting: Waiting[] = []
  /** The size of the queue, including what is being written. */
  #load = { records: 0, bytes: 0 }
  #draining: Promise<void> | undefined
  #writer: LogWriter | undefined
  #isFailing = false
  #isClosed = false

  constructor(
    private readonly context: Context,
    private readonly sink: LogSink | undefined,
    private readonly queryContext: () => Promise<QueryContext>,
    isOwn: (recorded: RecordedEvent<DomainEvent>) => boolean,
  ) {
    if (!sink) return
    for (const { id } of context.projections.subscribers.all()) this.#note(id)
    context.onRecorded((recorded) => {
      if (isIn('subscriber', recorded)) this.#note(idOf(recorded.stream))
      else if (this.#logging.size > 0 && isOfDelivery(recorded) && isOwn(recorded)) this.#append.push(recorded)
      else if (isOfWebhook(recorded) && isOwn(recorded)) this.#enqueueOfWebhook(recorded)
      if (recorded.endsAppend && this.#append.length > 0) this.#enqueue(this.#append.splice(0))
      if (recorded.endsAppend && this.#leaving.size > 0) this.#forgetSettled()
    })
  }

  droppedOf(subscriberId: string): number {
    return this.#dropped.get(subscriberId) ?? 0
  }

  /** Resolves once all that is waiting has been written or dropped. */
  async drained(): Promise<void> {
    await this.#draining
  }

  /** Drops the writer's cache of bus events, after an erasure. */
  forget(): void {
    this.#writer = undefined
  }

  /** Takes erased events' contents out of the lines that have been written. */
  async purge(): Promise<string[]> {
    return (await this.sink?.erase?.(this.#isErased)) ?? []
  }

  async close(): Promise<void> {
    if (this.#draining) await Promise.race([this.#draining, delay(CLOSE_TIMEOUT_MS, undefined, { ref: false })])
    this.#isClosed = true
  }

  #note(id: string): void {
    const subscriber = this.context.projections.subscribers.byId(id)
    if (!subscriber) return void (this.#logging.has(id) && this.#leaving.add(id))
    if ((subscriber.logging?.Level ?? 'OFF') === 'OFF') this.#logging.delete(id)
    else this.#logging.add(id)
  }

  #forgetSettled(): void {
    for (const id of this.#leaving) {
      if (this.context.projections.deliveries.busIdOf(id) !== undefined) continue
      this.#leaving.delete(id)
      this.#logging.delete(id)
    }
  }

  #enqueue(append: readonly RecordedEvent<DeliveryEvent>[]): void {
    const { subscribers } = this.context.projections
    const logged: LogEvent[] = []
    for (const logEvent of logEventsIn(append, (id) => this.#logging.has(id))) {
      // The writer knows the last setting of one that has been deleted.
      const subscriber = subscribers.byId(logEvent.subscriberId)
      if (!subscriber || isLogged(logEvent, subscriber.logging)) logged.push(logEvent)
    }
    if (logged.length > 0) this.#admit(logged, append)
  }

  #enqueueOfWebhook(recorded: RecordedEvent<DomainEvent>): void {
    const source = sourceOf(this.context.projections.eventSources, recorded)
    const record = source && webhookRecordOf(recorded, source.arn, loggingOf(source))
    if (record) this.#admit([record], [recorded])
  }

  #admit(logged: readonly Waiting[], append: readonly RecordedEvent<DomainEvent>[]): void {
    if (this.#load.records >= WAITING_RECORDS_MAX || this.#load.bytes >= WAITING_BYTES_MAX) return this.#drop(logged)
    for (const each of logged) this.#waiting.push(each)
    let bytes = 0
    for (const { event } of append) if ('payloads' in event) for (const { length } of event.payloads) bytes += length
    this.#load = { records: this.#load.records + logged.length, bytes: this.#load.bytes + bytes }
    this.#draining ??= this.#drain()
  }

  async #drain(): Promise<void> {
    const { createLogWriter } = await import('../../projections/queries/logs/log-writer.js')
    while (this.#waiting.length > 0 && !this.#isClosed) {
      const [taken, load] = [this.#waiting.splice(0), this.#load]
      for (let next = 0; next < taken.length && !this.#isClosed;) {
        const from = next
        try {
          let lines = ''
          const records: LogRecord[] = []
          while (next < taken.length && lines.length < WRITTEN_AT_ONCE) {
            const each = taken[next++]!
            this.#writer ??= createLogWriter(await this.queryContext())
            const record = 'kind' in each ? await this.#writer(each) : each
            if (!record) continue
            records.push(record)
            lines += this.#lineOf(record)
          }
          // An event may have been erased while the later lines were being made.
          if (records.some((record) => this.#isErased(record)))
            lines = records.map((each) => this.#lineOf(each)).join('')
          if (lines) await this.sink?.(lines)
          this.#isFailing = false
        } catch (err) {
          if (!this.#isFailing) this.context.log.warn({ err }, 'Subscriber log records are being dropped')
          this.#isFailing = true
          this.#drop(taken.slice(from, next))
        }
      }
      this.#load = { records: this.#load.records - load.records, bytes: this.#load.bytes - load.bytes }
    }
    this.#draining = undefined
  }

  /** Whether the record is of an erased event, or may quote the answer to a call that held one. */
  readonly #isErased: IsErased = ({ eventId, resource_arn, timestamp }) => {
    const { erasures } = this.context.projections
    if (eventId === undefined || erasures.isEmpty()) return false
    return (
      erasures.logsErasing(eventId).length > 0 ||
      erasures
        .sharedAnswersOf(eventId)
        .some(({ subscriberId, timeMs }) => resource_arn.endsWith(subscriberId) && Date.parse(timestamp) <= timeMs)
    )
  }

  #lineOf(record: LogRecord): string {
    if (this.#isErased(record)) return lineOf(afterErasure(record))
    return lineOf(this.sink?.omitsContents ? withoutContents(record) : record)
  }

  #drop(lost: readonly Waiting[]): void {
    for (const each of lost)
      if ('kind' in each) this.#dropped.set(each.subscriberId, this.droppedOf(each.subscriberId) + 1)
  }
}
