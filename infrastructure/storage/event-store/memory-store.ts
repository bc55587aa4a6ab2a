import { createSortedMap, type SortedMap } from '../../support/sorted-map.js'
import { createFollowers } from './followers.js'
import { NO_STREAM, type EventStore, type StoredRecord } from './event-store.js'
import { takePage } from './page.js'
import { afterErasure } from './payloads.js'

interface Stream {
  revision: number
  readonly byRevision: SortedMap<number, StoredRecord>
}

/** Creates an event store in memory. It uses no timers, so it runs under a virtual clock. */
export const createMemoryStore = (): EventStore => {
  const streams = new Map<string, Stream>()
  const byPosition = createSortedMap<bigint, StoredRecord>()
  let position = 0n
  let closed = false

  const whileOpen = <A>(write: () => A): Promise<A> =>
    closed ? Promise.reject(new Error('The ledger is closed.')) : Promise.resolve(write())

  const readAll = (afterPosition: bigint) => Promise.resolve(takePage(byPosition.values(afterPosition + 1n)))
  const followers = createFollowers(readAll)

  return {
    append: (name, expectedRevision, records) =>
      whileOpen(() => {
        const stream: Stream = streams.get(name) ?? { revision: NO_STREAM, byRevision: createSortedMap() }
        if (stream.revision !== expectedRevision) return { kind: 'conflict', actualRevision: stream.revision }
        streams.set(name, stream)
        for (const { type, body, payloads, hash } of records) {
          const record = { stream: name, revision: ++stream.revision, position: ++position, type, body, payloads, hash }
          stream.byRevision.set(record.revision, record)
          byPosition.set(record.position, record)
        }
        followers.wake()
        return { kind: 'appended', position }
      }),

    read: (name, fromRevision, limit) =>
      Promise.resolve(takePage(streams.get(name)?.byRevision.values(fromRevision) ?? [], limit)),

    readAll,
    lastPosition: () => Promise.resolve(position),
    follow: followers.follow,

    dropPrefix: (name, beforeRevision) =>
      whileOpen(() => {
        streams.get(name)?.byRevision.editRange(0, beforeRevision, false, (_, record) => {
          byPosition.delete(record.position)
          return { delete: true }
        })
      }),

    erasePayloads: (erasures) =>
      whileOpen(() => {
        for (const erasure of erasures) {
          const stream = streams.get(erasure.stream)
          const old = stream?.byRevision.get(erasure.revision)
          if (!stream || !old) continue
          const record = { ...old, payloads: afterErasure(old.payloads, erasure) }
          stream.byRevision.set(record.revision, record)
          byPosition.set(record.position, record)
        }
      }),

    startAt: (name, revision) =>
      whileOpen(() => {
        if (revision > 0 && !streams.has(name))
          streams.set(name, { revision: revision - 1, byRevision: createSortedMap() })
      }),

    close() {
      closed = true
      followers.end()
      return Promise.resolve()
    },
  }
}
