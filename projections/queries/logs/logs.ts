// A subscriber's or a webhook's log, made again from the ledger.
import * as E from 'fp-ts/lib/Either.js'
import type * as t from 'io-ts'
import { oneOf, structure } from '../../../domain/aws/shape.js'
import { isOfDelivery } from '../../../domain/catalogue.js'
import type { DeliveryEvent } from '../../../domain/delivery/events.js'
import { isWebhookArn } from '../../../domain/aggregates/event-source/configuration.js'
import type { Recorded } from '../../../domain/event-sourcing/recorded.js'
import { refuse, type Refusable } from '../../../domain/event-sourcing/refusal.js'
import { streams } from '../../../domain/event-sourcing/streams.js'
import type { Known } from '../../resources/directory.js'
import { occurrencesIn } from './log-events.js'
import type { Evidence, Search } from '../context/query.js'
import { busIdOf, resolve } from '../context/resolve-name.js'
import { periodOf, type Period } from '../context/period.js'
import { readStream, retainedIn, revisionAtTime } from '../../ledger/read-stream.js'
import { count, moment, resourceName, yesOrNo } from '../context/request-fields.js'
import type { LogRecord } from './log-record.js'
import { createLogWriter } from './log-writer.js'
import { webhookLog, type Scope } from './webhook-log.js'

const LogsRequest = structure(
  { resource: resourceName },
  {
    since: moment,
    until: moment,
    /** These two take the place of the resource's settings, so that what was not logged can still be seen. */
    level: oneOf('ERROR', 'INFO'),
    includePayload: oneOf('FULL', 'ON_ERROR_ONLY'),
    limit: count(1_000_000_000),
    /** Waits at the end for more. */
    follow: yesOrNo,
  },
)
export type LogsRequest = t.TypeOf<typeof LogsRequest>

async function* appendsOf(evidence: Evidence, known: Known, { sinceMs, untilMs, follow }: Scope) {
  const stream = streams.deliveries(busIdOf(known))
  let from = await revisionAtTime(evidence, stream, retainedIn(evidence, stream), sinceMs)
  const append: Recorded<DeliveryEvent>[] = []
  for (;;) {
    const { below } = retainedIn(evidence, stream)
    for await (const recorded of readStream(evidence, stream, { from, below })) {
      if (recorded.timeMs > untilMs) return
      if (isOfDelivery(recorded) && recorded.timeMs >= sinceMs) append.push(recorded)
      if (recorded.endsAppend) yield append.splice(0)
    }
    if (!follow) return
    from = Math.max(from, below)
    await evidence.waitFor(stream, from)
  }
}

async function* subscriberLog(evidence: Evidence, known: Known, scope: Scope): AsyncGenerator<LogRecord> {
  const write = createLogWriter(evidence, scope.instead)
  for await (const append of appendsOf(evidence, known, scope))
    for (const occurrence of occurrencesIn(append, (id) => id === known.id)) {
      const record = await write(occurrence)
      if (record) yield record
    }
}

async function* recordsOf(
  evidence: Evidence,
  known: Known,
  period: Period,
  request: LogsRequest,
): AsyncGenerator<LogRecord> {
  const { level: Level, includePayload: IncludePayload, follow = false } = request
  const scope = {
    sinceMs: period.sinceMs ?? 0,
    untilMs: period.untilMs ?? Infinity,
    follow,
    instead: { ...(Level && { Level }), ...(IncludePayload && { IncludePayload }) },
  }
  let left = request.limit ?? Infinity
  if (left === 0) return
  for await (const record of (known.kind === 'subscriber' ? subscriberLog : webhookLog)(evidence, known, scope)) {
    yield record
    if (--left === 0) return
  }
}

const whyNoLog = ({ kind, name, arn, imported }: Known): string | undefined => {
  if (imported) return `${name} runs on AWS, so this ledger has none of its deliveries.`
  return kind === 'event-source' && !isWebhookArn(arn)
    ? `${name} forwards the events of a service or a partner. Among event sources, only a webhook has a log.`
    : undefined
}

const logOf = (evidence: Evidence, request: LogsRequest): Refusable<AsyncIterable<LogRecord>> => {
  const period = periodOf(request, evidence.nowMs)
  if (E.isLeft(period)) return period
  const found = resolve(evidence.projections, request.resource, { kinds: ['subscriber', 'event-source'] })
  if (E.isLeft(found)) return found
  const problem = whyNoLog(found.right)
  return problem ? refuse('InvalidInput', problem) : E.right(recordsOf(evidence, found.right, period.right, request))
}

export const logs: Search<LogsRequest, LogRecord> = {
  request: LogsRequest,
  ask: (evidence, request) => Promise.resolve(logOf(evidence, request)),
}
