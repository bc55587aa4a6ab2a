// A caller starts or cancels a replay, and the server moves it on from there.
//
//     STARTING ──▶ RUNNING ──▶ COMPLETED
//         ├───────────┼──────▶ FAILED
//         └───────────┴──────▶ CANCELLING ──▶ CANCELLED
import * as E from 'fp-ts/lib/Either.js'
import { classicArn, parseResourceArn } from '../../aws/arn.js'
import { checkArn, invalidParameter, limitExceeded } from '../../aws/classic-api.js'
import type { ResourceDecider } from '../../event-sourcing/decider.js'
import { refuse, type Decision, type Result } from '../../event-sourcing/refusal.js'
import type { AccountRegion } from '../../event-sourcing/streams.js'
import type { Archive } from '../archive/state.js'
import type { ReplayChange } from './events.js'
import type { StartReplayRequest } from './requests.js'
import { evolve, isActive, type Replay } from './state.js'

const ACTIVE_MAX = 10

interface StartReplay {
  readonly type: 'StartReplay'
  readonly request: StartReplayRequest
  readonly home: AccountRegion
  readonly id: string
  /** The caller's archive with the request's ARN, and the sequence number that the next event of its bus will have. */
  readonly source: { readonly archive: Archive; readonly nextSequence: number } | undefined
  readonly destination: Result<{ readonly id: string; readonly arn: string }>
  readonly busArnOfRule: (ruleArn: string) => string | undefined
  /** How many replays are active in the account and region. */
  readonly active: number
}

export type ReplayCommand =
  | StartReplay
  | { readonly type: 'CancelReplay'; readonly name: string }
  | { readonly type: 'Run' }
  /** Ends it as cancelled if that was asked for, and otherwise as completed, or as failed if there is a `failure`. */
  | { readonly type: 'End'; readonly failure?: string }

export const replayNotFound = (name: string): Result<never> =>
  refuse('ResourceNotFound', `Replay ${name} does not exist.`)

export const decide = (command: ReplayCommand, replay: Replay | undefined): Decision<ReplayChange> => {
  if (command.type === 'StartReplay') return start(command, replay)
  if (!replay) return replayNotFound(command.type === 'CancelReplay' ? command.name : '')
  const { id, arn, name, state } = replay
  switch (command.type) {
    case 'CancelReplay':
      return state === 'STARTING' || state === 'RUNNING'
        ? E.right([{ type: 'ReplayCancellationRequested', id, arn }])
        : refuse('IllegalStatus', `Replay ${name} is not in a valid state for this operation.`)
    case 'Run':
      return E.right(state === 'STARTING' ? [{ type: 'ReplayStarted', id, arn }] : [])
    case 'End': {
      const reason = command.failure
      if (!isActive(replay)) return E.right([])
      if (state === 'CANCELLING') return E.right([{ type: 'ReplayCancelled', id, arn }])
      return E.right([reason ? { type: 'ReplayFailed', id, arn, reason } : { type: 'ReplayCompleted', id, arn }])
    }
  }
}

export const replayDecider: ResourceDecider<ReplayCommand, Replay, ReplayChange> = {
  initialState: undefined,
  decide,
  evolve,
}

const start = (command: StartReplay, replay: Replay | undefined): Decision<ReplayChange> => {
  const { request, home, id, source, destination } = command
  const { ReplayName, EventSourceArn, EventStartTime, EventEndTime, Destination } = request
  const { FilterArns: ruleArns } = Destination
  const wellFormed = E.traverseArray(checkArn)([EventSourceArn, Destination.Arn, ...(ruleArns ?? [])])
  if (E.isLeft(wellFormed)) return wellFormed
  if (EventEndTime <= EventStartTime)
    return invalidParameter('EventEndTime', 'EventStartTime must be before EventEndTime.')
  if (!source)
    return invalidParameter('EventSourceArn', `Archive ${parseResourceArn(EventSourceArn).name} does not exist.`)
  if (E.isLeft(destination)) return destination
  const { archive, nextSequence } = source
  if (Destination.Arn !== archive.busArn)
    return invalidParameter('Destination.Arn', 'Cross event bus replay is not permitted.')
  if (ruleArns?.some((ruleArn) => command.busArnOfRule(ruleArn) !== archive.busArn))
    return invalidParameter('Destination.FilterArns', 'Rule must be on the destination event bus.')
  if (replay) return refuse('ResourceAlreadyExists', `Replay ${ReplayName} already exists.`)
  if (command.active >= ACTIVE_MAX) return limitExceeded(`At most ${ACTIVE_MAX} replays can be active at once.`)
  return E.right([
    {
      type: 'ReplayRequested',
      id,
      arn: classicArn(home, 'replay', ReplayName),
      archiveId: archive.id,
      archiveArn: archive.arn,
      busId: destination.right.id,
      busArn: archive.busArn,
      startMs: EventStartTime.getTime(),
      endMs: EventEndTime.getTime(),
      beforeSequence: nextSequence,
      description: request.Description,
      ruleArns,
    },
  ])
}
