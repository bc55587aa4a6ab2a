// Counts a pipe's executions. One execution takes one batch through the pipe, and records an attempt for each record.
import type { FailedAttempt, SucceededAttempt } from '../../domain/delivery/events.js'
import type { ErrorCode } from '../../domain/targets/attempt-result.js'

type Attempt = SucceededAttempt & Partial<FailedAttempt>

const noExecutions = () => ({
  executions: 0,
  executionMs: 0,
  executionsFailed: 0,
  executionsPartlyFailed: 0,
  executionsTimedOut: 0,
  executionsThrottled: 0,
  enrichments: 0,
  enrichmentMs: 0,
  enrichmentsFailed: 0,
  targetCalls: 0,
  targetMs: 0,
  targetCallsFailed: 0,
})

export type ExecutionCount = keyof ReturnType<typeof noExecutions>

/** A record that was sent nowhere, because its template failed, is in no batch and counts as an execution of its own. */
const firstOfBatch = ({ batch, sequence }: Attempt): number => batch?.first ?? sequence

/** `attempts` are those of one domain event, so they all succeeded or all failed. A batch may have some of each. */
export const countExecutions = (attempts: readonly Attempt[]): Record<ExecutionCount, number> => {
  const counts = noExecutions()
  const failures = new Map<string, { readonly attempt: Attempt; readonly code: ErrorCode; count: number }>()
  for (const attempt of attempts) {
    const { sequence, startedMs, durationMs, request, enrichment, code } = attempt
    if (code !== undefined) {
      const key = `${firstOfBatch(attempt)} ${startedMs}`
      const failure = failures.get(key) ?? { attempt, code, count: 0 }
      if (failure.count++ === 0) failures.set(key, failure)
    }
    if (firstOfBatch(attempt) !== sequence) continue
    counts.executions++
    counts.executionMs += durationMs
    if (enrichment?.request !== undefined) counts.enrichments++
    if (enrichment?.request !== undefined) counts.enrichmentMs += enrichment.durationMs
    if (request === undefined) continue
    counts.targetCalls++
    counts.targetMs += Math.max(0, durationMs - (enrichment?.durationMs ?? 0) - (enrichment?.waitMs ?? 0))
  }

  for (const { attempt, code, count } of failures.values()) {
    const { sequence, batch, request, enrichment } = attempt
    if (code === 'PARTIAL_BATCH_FAILURE' && count < (batch?.size ?? 1)) counts.executionsPartlyFailed++
    // A large batch's attempts may fill several domain events, and its failure is counted with the first.
    else if (firstOfBatch(attempt) === sequence) {
      counts.executionsFailed++
      if (code === 'EXECUTION_TIMEOUT') counts.executionsTimedOut++
      if (code === 'THROTTLING') counts.executionsThrottled++
      if (request !== undefined) counts.targetCallsFailed++
      else if (enrichment?.request !== undefined && enrichment.recordCount === undefined) counts.enrichmentsFailed++
    }
  }
  return counts
}
