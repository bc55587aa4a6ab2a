// The ledger's one order is that of `$all`. A record's position is its commit position, which is also its prepare
// position, since it was written in no transaction.
import { BACKWARDS, END, UnknownError, type AllStreamRecordedEvent, type Position } from '@eventstore/db-client'
import type { StoredRecord } from '../event-store.js'
import type { Connection } from './connection.js'
import type { Drops } from './drops.js'
import type { History } from './history.js'
import { EVENTS_PER_READ, Page, type Records } from './records.js'
import { consume } from './streams.js'

/** How many events each backward read takes. A record, or an event seen before, is nearly always among the last few. */
const LOOK_BACK_COUNTS = [1, 16, Number.MAX_SAFE_INTEGER]

export const isAfter = (a: Position, b: Position): boolean =>
  a.commit > b.commit || (a.commit === b.commit && a.prepare > b.prepare)

/** Reads the ledger's records from `$all`. */
export class All {
  /** The last record at or before `through`. */
  #end: { through: Position; lastPosition: bigint }
  #lastRead = 0n

  constructor(
    private readonly connection: Connection,
    private readonly records: Records,
    private readonly drops: Drops,
    private readonly history: History,
    private readonly origin: Position,
  ) {
    this.#end = { through: origin, lastPosition: 0n }
  }

  /** Returns where to read `$all` from. A user may give any number, but the server takes only events' positions. */
  async startFor(afterPosition: bigint): Promise<Position> {
    if (afterPosition <= this.origin.commit) return this.origin
    const fromPosition = { commit: afterPosition, prepare: afterPosition }
    if (afterPosition === this.#lastRead) return fromPosition
    return this.connection.call(async (call) => {
      let start = this.origin
      const reading = call.api.readAll({ ...call.options, fromPosition, maxCount: 1 })
      await consume(call, reading, () => void (start = fromPosition)).catch((error: unknown) => {
        if (!(error instanceof UnknownError)) throw error
      })
      return start
    })
  }

  /** Reads the event at that position, or the next one if it has been scavenged. */
  firstFrom(fromPosition: Position): Promise<AllStreamRecordedEvent | undefined> {
    return this.connection.call(async (call) => {
      let first: AllStreamRecordedEvent | undefined
      const reading = call.api.readAll({ ...call.options, fromPosition, maxCount: 1 })
      await consume(call, reading, (event) => void (first = event))
      return first
    })
  }

  async read(afterPosition: bigint): Promise<StoredRecord[]> {
    const [start] = await Promise.all([this.startFor(afterPosition), this.drops.refresh()])
    for (let from = start; ;) {
      const { page, last } = await this.connection.call(async (call) => {
        const read = { page: new Page(), last: from }
        const options = { ...call.options, fromPosition: from, maxCount: EVENTS_PER_READ }
        await consume(call, call.api.readAll(options), (event) => {
          read.last = event.position
          const isNew = isAfter(event.position, from) && event.position.commit > afterPosition
          return isNew ? read.page.add(this.records.find(event)) : undefined
        })
        return read
      })
      const records = await this.records.complete(page)
      this.#lastRead = records.at(-1)?.position ?? this.#lastRead
      if (records.length > 0 || !isAfter(last, from)) return records
      from = last
    }
  }

  /** Reads back from the end to a record, or to where the previous such read began. */
  async lastPosition(): Promise<bigint> {
    const known = this.#end
    const seen = this.history.position
    for (const maxCount of LOOK_BACK_COUNTS) {
      const end = await this.connection.call(async (call) => {
        let through: Position | undefined
        let lastPosition: bigint | undefined
        const options = { ...call.options, direction: BACKWARDS, fromPosition: END, maxCount } as const
        await consume(call, call.api.readAll(options), (event) => {
          through ??= event.position
          if (!isAfter(event.position, known.through)) lastPosition = known.lastPosition
          else if (this.records.streamOf(event) !== undefined) lastPosition = event.position.commit
          // A read of one event ends by itself, which is cheaper than cancelling it.
          return lastPosition !== undefined && maxCount > 1 ? 'enough' : undefined
        })
        return through && lastPosition !== undefined ? { through, lastPosition } : undefined
      })
      if (end && (isAfter(known.through, end.through) || seen > end.through.commit)) throw this.connection.loseHistory()
      if (end) return (this.#end = end).lastPosition
    }
    return known.lastPosition
  }
}
