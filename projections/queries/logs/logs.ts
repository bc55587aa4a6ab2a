// The `logs` query derives a subscriber's or a webhook's log from the ledger.
import * as E from 'fp-ts/lib/Either.js'
import type * as t from 'io-ts'
import { oneOf, structure } from '../../../domain/aws/shape.js'
import { isOfDelivery } from '../../../domain/catalogue.js'
import type { DeliveryEvent } from '../../../domain/delivery/events.js'
import { isWebhookArn } from '../../../domain/aggregates/event-source/configuration.js'
import type { RecordedEvent } from '../../../domain/event-sourcing/recorded.js'
import { refuse, type Result } from '../../../domain/event-sourcing/refusal.js'
import { streams } from '../../../domain/event-sourcing/streams.js'
import type { ResourceEntry } from '../../resources/directory.js'
import { hasCapability, kindsWith } from '../../resources/kinds.js'
import { logEventsIn } from './log-events.js'
import type { QueryContext, Search } from '../context/query.js'
import { busIdOf, resolve, fullNameOf, resolveSubscriber } from '../context/resolve-name.js'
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
    /** These two override the resource's settings, so that what was not logged can still be seen. */
    level: oneOf('ERROR', 'INFO'),
    includePayload: oneOf('FULL', 'ON_ERROR_ONLY'),
    limit: count(1_000_000_000),
    /** Waits at the end for more. */
    follow: yesOrNo,
  },
)
export type LogsRequest = t.TypeOf<typeof LogsRequest>

async function* appendsOf(context: QueryContext, resource: ResourceEntry, { sinceMs, untilMs, follow }: Scope) {
  const stream = streams.deliveries(busIdOf(resource))
  let from = await revisionAtTime(context, stream, retainedIn(context, stream), sinceMs)
  const append: RecordedEvent<DeliveryEvent>[] = []
  for (;;) {
    const { below } = retainedIn(context, stream)
    for await (const recorded of readStream(context, stream, { from, below })) {
      if (recorded.timeMs > untilMs) return
      if (isOfDelivery(recorded) && recorded.timeMs >= sinceMs) append.push(recorded)
      if (recorded.endsAppend) yield append.splice(0)
    }
    if (!follow) return
    from = Math.max(from, below)
    await context.waitFor(stream, from)
  }
}

async function* subscriberLog(context: QueryContext, resource: ResourceEntry, scope: Scope): AsyncGenerator<LogRecord> {
  const write = createLogWriter(context, scope.overrides)
  for await (const append of appendsOf(context, resource, scope))
    for (const logEvent of logEventsIn(append, (id) => id === resource.id)) {
      const record = await write(logEvent)
      if (record) yield record
    }
}

async function* recordsOf(
  context: QueryContext,
  resource: ResourceEntry,
  period: Period,
  request: LogsRequest,
): AsyncGenerator<LogRecord> {
  const { level: Level, includePayload: IncludePayload, follow = false } = request
  const scope = {
    sinceMs: period.sinceMs ?? 0,
    untilMs: period.untilMs ?? Infinity,
    follow,
    overrides: { ...(Level && { Level }), ...(IncludePayload && { IncludePayload }) },
  }
  let left = request.limit ?? Infinity
  if (left === 0) return
  for await (const record of (hasCapability(resource, 'deliveries') ? subscriberLog : webhookLog)(
    context,
    resource,
    scope,
  )) {
    yield record
    if (--left === 0) return
  }
}

const whyNoLog = ({ kind, name, arn, imported }: ResourceEntry): string | undefined => {
  if (imported) return `${name} runs on AWS, so this ledger has none of its deliveries.`
  return kind === 'event-source' && !isWebhookArn(arn)
    ? `${name} forwards the events of a service or a partner. Among event sources, only a webhook has a log.`
    : undefined
}

const logOf = (context: QueryContext, request: LogsRequest): Result<AsyncIterable<LogRecord>> => {
  const period = periodOf(request, context.nowMs)
  if (E.isLeft(period)) return period
  const found = resolve(context.projections, request.resource, { kinds: kindsWith('log') })
  if (E.isLeft(found)) {
    const other = found.left.code === 'ResourceNotFound' && resolveSubscriber(context.projections, request.resource)
    return other && E.isRight(other)
      ? refuse(
          'InvalidInput',
          `${fullNameOf(other.right)} has no log. "events --subscriber" and "explain" show its deliveries.`,
        )
      : found
  }
  const problem = whyNoLog(found.right)
  return problem ? refuse('InvalidInput', problem) : E.right(recordsOf(context, found.right, period.right, request))
}

export const logs: Search<LogsRequest, LogRecord> = {
  request: LogsRequest,
  ask: (context, request) => Promise.resolve(logOf(context, request)),
}
