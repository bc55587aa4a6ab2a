import * as E from 'fp-ts/lib/Either.js'
import { parseArn } from '../../domain/aws/arn.js'
import { acceptsPublishing, type Bus } from '../../domain/aggregates/bus/state.js'
import { busEventsOf, type PublishedRecord } from '../../domain/publishing/bus-event.js'
import { publish, type EntryResult, type Original, type Publication } from '../../domain/publishing/publish.js'
import type { Submitted } from '../../domain/publishing/submission.js'
import { PublishThrottle } from '../../domain/publishing/throttle.js'
import type { EventMetadata } from '../../domain/event-sourcing/recorded.js'
import { refuse, type Result } from '../../domain/event-sourcing/refusal.js'
import { idOf, streams, type AccountRegion } from '../../domain/event-sourcing/streams.js'
import type { BusEventLog } from './bus-event-log.js'
import type { Context } from './context.js'
import type { CommandHandler } from './command-handler.js'

const WAITING_BYTES_MAX = 64 * 2 ** 20
/** Parsed data is up to twenty times the size of its text, so it is kept only for the front of the queue. */
const PARSED_BYTES_MAX = 2 * 2 ** 20
const BYTES_PER_ENTRY = 400

interface Request {
  readonly origin: EventMetadata
  readonly account: string
  readonly submitted: readonly Submitted[]
}

/** `region` is where the bus is looked for, and whose rate limit the account spends. */
interface Put extends Request, AccountRegion {
  readonly authorize: (bus: Bus) => Result<unknown>
}

interface Published extends Publication {
  readonly origin: EventMetadata
  /** The revision of its first record. */
  readonly revision: number
}

/** The requests that will share one append. */
interface PendingAppend {
  readonly requests: Request[]
  readonly published: Promise<Result<Published[]>>
}

/** Appends to each bus's events. Requests that arrive while one append is under way share the next. */
export class Publisher {
  readonly #pendingByBus = new Map<string, PendingAppend>()
  readonly #throttle: PublishThrottle
  #waitingBytes = 0

  constructor(
    private readonly context: Context,
    private readonly commandHandler: CommandHandler,
    private readonly busEvents: BusEventLog,
  ) {
    this.#throttle = new PublishThrottle(context.settings.quotas)
    context.onRecordedElsewhere(({ event, stream }) => {
      const bus = event.type === 'BusEventsPublished' && context.projections.directory.byId(idOf(stream))
      if (bus)
        this.#throttle.count(`${event.account}/${parseArn(bus.arn).region}`, bus.id, event, context.clock.nowMs())
    })
  }

  /** Publishes those entries to that Custom Event Bus as that account. Rejects if the ledger cannot be written. */
  put(busArn: string, put: Put): Promise<Result<readonly EntryResult[]>> {
    const found = this.context.projections.buses.inRegion(busArn, put.region)
    const bus = E.flatMap(E.tap(found, put.authorize), acceptsPublishing)
    return E.isLeft(bus) ? Promise.resolve(bus) : this.append(bus.right.id, put)
  }

  /** Publishes to any log, which the caller has found and authorized, within the account's and the log's rates. */
  async append(
    busId: string,
    { origin, account, region, submitted }: Request & AccountRegion,
  ): Promise<Result<readonly EntryResult[]>> {
    if (this.#waitingBytes > WAITING_BYTES_MAX)
      return refuse('Throttling', 'Events are arriving faster than the ledger can store them. Try again shortly.')
    const admitted = this.#throttle.admit(`${account}/${region}`, busId, submitted, this.context.clock.nowMs())
    return E.isLeft(admitted) ? admitted : this.appendUnthrottled(busId, { origin, account, submitted: admitted.right })
  }

  /** Appends for a part of the server that bounds its own work, and so is subject to no rate. */
  async appendUnthrottled(busId: string, request: Request): Promise<Result<readonly EntryResult[]>> {
    if (this.#waitingBytes > PARSED_BYTES_MAX)
      for (const each of request.submitted) if (E.isRight(each)) each.right.document = undefined
    const bytes = request.submitted.reduce(
      (sum, each) => sum + BYTES_PER_ENTRY + (E.isRight(each) ? each.right.payload.length : 0),
      0,
    )
    this.#waitingBytes += bytes
    try {
      const pending = this.#pendingByBus.get(busId) ?? this.#startAppend(busId)
      const place = pending.requests.push(request) - 1
      const published = await pending.published
      return E.isLeft(published) ? published : E.right(published.right[place]?.results ?? [])
    } finally {
      this.#waitingBytes -= bytes
    }
  }

  #startAppend(busId: string): PendingAppend {
    const requests: Request[] = []
    const close = () => this.#pendingByBus.get(busId)?.requests === requests && this.#pendingByBus.delete(busId)
    const run = async (): Promise<Result<Published[]>> => {
      let published: Published[] = []
      const time = await this.commandHandler.transactMany(streams.busEvents(busId), (nowMs, head) => {
        close()
        published = this.#decide(busId, requests, head.revision + 1, nowMs)
        return E.right(published)
      })
      if (E.isLeft(time)) return time
      for (const each of published)
        for (const batch of batchesOf(each, time.right)) this.busEvents.remember(busId, batch)
      return E.right(published)
    }
    const pending = { requests, published: Promise.resolve().then(run).finally(close) }
    this.#pendingByBus.set(busId, pending)
    return pending
  }

  #decide(busId: string, requests: readonly Request[], firstRevision: number, nowMs: number): Published[] {
    const { random, projections } = this.context
    const uuid = () => random.uuid()
    const taken = new Map<string, Original>()
    const originalOf = (key: string) => taken.get(key) ?? projections.deduplication.originalOf(busId, key)
    let nextRevision = firstRevision
    return requests.map(({ origin, account, submitted }) => {
      const revision = nextRevision
      const publication = publish({ account, submitted, nowMs, uuid }, { nextRevision, originalOf })
      nextRevision += publication.events.length
      for (const [key, original] of publication.originals) taken.set(key, original)
      return { origin, revision, ...publication }
    })
  }
}

const batchesOf = ({ events, accepted, revision }: Published, ingestedMs: number): PublishedRecord[] =>
  events.map((event, offset) =>
    event.type === 'BusEventsPublished'
      ? {
          revision,
          ingestedMs,
          busEvents: busEventsOf(event, revision, ingestedMs),
          documents: accepted.map(({ document }) => document),
        }
      : { revision: revision + offset, ingestedMs, busEvents: [] },
  )
