// A webhook's log. What it accepted is in its bus's events, and what it rejected is among the refusals.
import { parseArn, parseResourceArn } from '../../../domain/aws/arn.js'
import { isIn, type DomainEvent } from '../../../domain/catalogue.js'
import { evolve, type EventSource } from '../../../domain/aggregates/event-source/state.js'
import type { RecordedEvent } from '../../../domain/event-sourcing/recorded.js'
import { streams } from '../../../domain/event-sourcing/streams.js'
import type { LogConfiguration } from '../../../domain/aggregates/subscriber/requests.js'
import type { ResourceEntry } from '../../resources/directory.js'
import { isOfWebhook, sourceNameIn } from '../../metrics/source-calls.js'
import { loggingOf, webhookRecordOf } from './webhook-records.js'
import type { QueryContext } from '../context/query.js'
import { readOne, readStream, retainedIn, revisionAtTime } from '../../ledger/read-stream.js'
import type { LogRecord } from './log-record.js'

/** The options of a log. `overrides` has only the settings that replace the resource's own. */
export interface Scope {
  readonly sinceMs: number
  readonly untilMs: number
  readonly follow: boolean
  readonly overrides: LogConfiguration
}

type Entry = RecordedEvent<DomainEvent>

async function* inLedgerOrder(readers: readonly AsyncIterator<Entry, void>[]): AsyncGenerator<Entry> {
  const heads = await Promise.all(readers.map(async (reader) => ({ reader, next: (await reader.next()).value })))
  for (;;) {
    const [first] = heads.filter(({ next }) => next).sort((a, b) => Number(a.next!.position - b.next!.position))
    if (!first?.next) return
    yield first.next
    first.next = (await first.reader.next()).value
  }
}

export async function* webhookLog(
  context: QueryContext,
  resource: ResourceEntry,
  scope: Scope,
): AsyncGenerator<LogRecord> {
  const { sinceMs, untilMs, follow, overrides } = scope
  const first = await readOne(context, resource.stream, resource.fromRevision)
  if (first?.event.type !== 'EventSourceCreated') return
  const { name } = resource
  const busId = parseResourceArn(first.event.busArn).id
  const { account } = parseArn(resource.arn)
  const startOf = async (stream: string) => {
    const startMs = Math.max(sinceMs, resource.createdMs)
    return { stream, from: await revisionAtTime(context, stream, retainedIn(context, stream), startMs) }
  }
  // The source's own stream is read alongside, for the settings of each moment.
  const cursors: { stream: string; from: number; grown?: Promise<unknown> }[] = [
    { stream: resource.stream, from: resource.fromRevision },
    await startOf(streams.busEvents(busId)),
    await startOf(streams.refusals),
  ]
  let source: EventSource | undefined
  for (;;) {
    const readers = cursors.map((cursor) => {
      const range = { from: cursor.from, below: retainedIn(context, cursor.stream).below }
      cursor.from = Math.max(range.from, range.below)
      return readStream(context, cursor.stream, range)
    })
    for await (const recorded of inLedgerOrder(readers)) {
      if (recorded.timeMs > untilMs) return
      if (isIn('source', recorded)) {
        source = evolve(source, recorded.event, recorded.timeMs)
        if (!source) return
      }
      if (!source || recorded.timeMs < sinceMs || !isOfWebhook(recorded) || sourceNameIn(recorded) !== name) continue
      const isOwn = isIn('refusals', recorded)
        ? recorded.event.resource === resource.arn
        : recorded.caller?.account === account
      const record = isOwn && webhookRecordOf(recorded, resource.arn, { ...loggingOf(source), ...overrides })
      if (record) yield record
    }
    if (!follow) return
    await Promise.race(
      cursors.map((each) => (each.grown ??= context.waitFor(each.stream, each.from).then(() => delete each.grown))),
    )
  }
}
