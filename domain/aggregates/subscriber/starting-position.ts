// There is no replay operation: history is read by creating a subscriber that starts in the past.
import * as E from 'fp-ts/lib/Either.js'
import { isoSeconds } from '../../support/iso-time.js'
import { refuse, type Result } from '../../event-sourcing/refusal.js'
import type { Replay } from './events.js'
import type { CreateSubscriberRequest } from './requests.js'

const START_AGE_MIN_MS = 5 * 60_000

/** The bus's retained history. */
interface History {
  readonly windowStartMs: number
  readonly nowMs: number
}

/** Returns the range that the subscriber replays, or `undefined` if it starts at LATEST. */
export const replayOf = (request: CreateSubscriberRequest, history: History): Result<Replay | undefined> => {
  const { StartingPosition = 'LATEST', PointInTimeConfiguration: point } = request
  if (StartingPosition === 'LATEST')
    return point
      ? refuse('InvalidInput', 'PointInTimeConfiguration is only supported when StartingPosition is POINT_IN_TIME')
      : E.right(undefined)
  if (point === undefined)
    return refuse('InvalidInput', 'PointInTimeConfiguration is required when StartingPosition is POINT_IN_TIME')

  const replay = { startMs: point.StartingPoint?.getTime(), endMs: point.EndPoint?.getTime() }
  const problem = startProblem(point.PointType, replay, history) ?? endProblem(replay, history)
  return problem ? refuse('InvalidInput', `PointInTimeConfiguration.${problem}`) : E.right(replay)
}

const startProblem = (type: 'HORIZON' | 'TIMESTAMP', { startMs }: Replay, history: History): string | undefined => {
  if (type === 'HORIZON')
    return startMs === undefined ? undefined : 'StartingPoint is only supported when PointType is TIMESTAMP'
  if (startMs === undefined || startMs <= 0)
    return 'StartingPoint is required, and must be positive, when PointType is TIMESTAMP'
  if (startMs > history.nowMs) return 'StartingPoint must not be in the future'
  if (history.nowMs - startMs < START_AGE_MIN_MS) return 'StartingPoint must be at least 5 minutes in the past'
  return startMs < history.windowStartMs
    ? `StartingPoint (${isoSeconds(new Date(startMs))}) falls outside the bus's retention window`
    : undefined
}

const endProblem = ({ startMs, endMs = Infinity }: Replay, { windowStartMs }: History): string | undefined => {
  const firstMs = startMs ?? windowStartMs
  return endMs < firstMs ? `EndPoint must not be before the start (${new Date(firstMs).toISOString()})` : undefined
}
