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
      const targetArn = projections.deliveries.targetArnOf(event.subscriberId)
      const enrichmentArn = projections.deliveries.appliedSubscription(event.subscriberId)?.pipe?.enrichment?.arn
      for (const { startedMs, enrichment } of event.attempts) {
        if (enrichmentArn && enrichment) requests.push({ targetArn: enrichmentArn, startedMs })
        const enrichedMs = enrichment ? enrichment.durationMs + (enrichment.waitMs ?? 0) : 0
        if (targetArn) requests.push({ targetArn, startedMs: startedMs + enrichedMs })
      }
    }
  }
  return requests.sort((a, b) => a.startedMs - b.startedMs)
}
