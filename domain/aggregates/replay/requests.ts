import type * as t from 'io-ts'
import { Description, EpochSeconds, LIST_MEMBERS, Name } from '../../aws/classic-api.js'
import { list, oneOf, structure, text } from '../../aws/shape.js'
import { REPLAY_STATES } from './state.js'

const Arn = text({ min: 1, max: 1600 })

/** Every replayed event records the rules that it is for, so the list must be short. */
const FILTER_ARNS_MAX = 300

export const StartReplayRequest = structure(
  {
    ReplayName: Name,
    EventSourceArn: Arn,
    EventStartTime: EpochSeconds,
    EventEndTime: EpochSeconds,
    Destination: structure({ Arn }, { FilterArns: list(Arn, { max: FILTER_ARNS_MAX }) }),
  },
  { Description },
)
export type StartReplayRequest = t.TypeOf<typeof StartReplayRequest>

/** The request of DescribeReplay and CancelReplay. */
export const ReplayRequest = structure({ ReplayName: Name })

export const ListReplaysRequest = structure(
  {},
  { ...LIST_MEMBERS, EventSourceArn: Arn, State: oneOf(...REPLAY_STATES) },
)
