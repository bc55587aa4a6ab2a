// The double's answers to Read, which serves reads and subscriptions alike.
import { once } from 'node:events'
import { status } from '@grpc/grpc-js'
import type { Database, Event } from './database.js'
import { at, eventResponse, failure, generated, identifierOf, nameIn, streamDeleted } from './messages.js'

const { ReadResp } = generated('streams_pb')
const SEARCH_WINDOW = 32
const NO_POSITION = 2n ** 64n - 1n

const isBackwards = (options) => options.getReadDirection() === 1

export function* readStream(database: Database, options, hasPositions: boolean) {
  const range = options.getStream()
  const stream = nameIn(range)
  if (database.isTombstoned(stream)) throw streamDeleted(stream)
  const events = database.visible(stream)
  if (!events) {
    yield new ReadResp().setStreamNotFound(new ReadResp.StreamNotFound().setStreamIdentifier(identifierOf(stream)))
    return
  }
  const from = range.hasStart() ? 0 : range.hasEnd() ? Infinity : Number(range.getRevision())
  const wanted = isBackwards(options)
    ? events.filter(({ revision }) => revision <= from).reverse()
    : events.filter(({ revision }) => revision >= from)
  for (const event of wanted.slice(0, Number(options.getCount())))
    yield eventResponse(event, hasPositions ? event.position : NO_POSITION)
}

export const startIn = (database: Database, options): number => {
  const range = options.getAll()
  if (!range.hasPosition()) return range.hasStart() ? -1 : Infinity
  const position = Number(range.getPosition().getCommitPosition())
  if (!database.isPosition(position)) throw failure(status.INVALID_ARGUMENT, 'Invalid position')
  return position
}

export function* readAll(database: Database, options) {
  const index = database.indexAt(startIn(database, options))
  const count = Number(options.getCount())
  const events = isBackwards(options)
    ? database.log.slice(Math.max(0, index - count), index).reverse()
    : database.log.slice(index, index + count)
  for (const event of events) yield eventResponse(event)
}

const matcherOf = (filter): ((event: Event) => boolean) => {
  if (!filter) return () => true
  const [member, expression] = filter.hasEventType()
    ? ['type', filter.getEventType()]
    : ['stream', filter.getStreamIdentifier()]
  return (event) =>
    expression.getRegex()
      ? new RegExp(expression.getRegex()).test(event[member])
      : expression.getPrefixList().some((prefix) => event[member].startsWith(prefix))
}

export async function* subscribeToAll(database: Database, options, signal: AbortSignal, skipsOne: boolean) {
  const start = startIn(database, options)
  let after = start === Infinity ? database.log.at(-1)!.position : start
  if (skipsOne && start >= 0) after = database.log[database.indexAt(start)]?.position ?? after
  const filter = options.getFilter()
  const matches = matcherOf(filter)
  const interval = filter ? filter.getCheckpointintervalmultiplier() * (filter.getMax() || SEARCH_WINDOW) : Infinity
  yield new ReadResp().setConfirmation(new ReadResp.SubscriptionConfirmation().setSubscriptionId('double'))
  for (let scanned = 0, isLive = false; ;) {
    const event = database.log[database.indexAt(after + 1)]
    if (event) {
      after = event.position
      if (matches(event)) yield eventResponse(event)
      if (++scanned % interval === 0) yield new ReadResp().setCheckpoint(at(new ReadResp.Checkpoint(), after))
    } else if (isLive) {
      await once(database, 'written', { signal })
    } else {
      isLive = true
      yield new ReadResp().setCaughtUp(new ReadResp.CaughtUp())
    }
  }
}
