import { streams } from '../../domain/event-sourcing/streams.js'
import { SECOND_MS } from '../../domain/support/time.js'
import { readStream, revisionAtTime, type StreamReader } from '../../projections/ledger/read-stream.js'
import type { Context } from '../runtime/context.js'

export interface RecentRequest {
  readonly targetArn: string
  readonly startedMs: number
}

/** Reads the last second's requests, oldest first. Rate limits must count those of another process too. */
export const recentRequests = async ({ clock, projections }: Context, reader: StreamReader) => {
  const sinceMs = clock.nowMs() - SECOND_MS
  const requests: RecentRequest[] = []
  for (const stream of projections.busIds().map(streams.deliveries)) {
    const head = projections.streams.headOf(stream)
    if (head.timeMs <= sinceMs) continue
    const retained = { from: projections.streams.truncationOf(stream).beforeRevision, below: head.revision + 1 }
    const from = await revisionAtTime(reader, stream, retained, sinceMs)
    for await (const { event } of readStream(reader, stream, { ...retained, from })) {
      if (!('attempts' in event)) continue
      const applied = projections.deliveries.appliedSubscription(event.subscriberId)
      const isOfPipe = stream === streams.deliveries(event.subscriberId)
      for (const { startedMs, enrichment, revision } of event.attempts) {
        // A pipe that has changed since may have called any destination.
        const isUnknown = isOfPipe && revision !== projections.deliveries.progressIfAny(event.subscriberId)?.revision
        const count = (arn: string | undefined, atMs: number) => {
          for (const targetArn of isUnknown ? projections.apiDestinations.all().map((each) => each.arn) : [arn])
            if (targetArn) requests.push({ targetArn, startedMs: atMs })
        }
        if (enrichment) count(applied?.pipe?.enrichment?.arn, startedMs)
        const enrichedMs = enrichment ? enrichment.durationMs + (enrichment.waitMs ?? 0) : 0
        count(applied?.targetArn ?? projections.deliveries.targetArnOf(event.subscriberId), startedMs + enrichedMs)
      }
    }
  }
  return requests.sort((a, b) => a.startedMs - b.startedMs)
}
