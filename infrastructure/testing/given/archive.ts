// An archive, and a replay of one.
import * as E from 'fp-ts/lib/Either.js'
import { archiveDecider, type ArchiveCommand } from '../../../domain/aggregates/archive/decide.js'
import {
  ArchiveRequest,
  CreateArchiveRequest,
  UpdateArchiveRequest,
} from '../../../domain/aggregates/archive/requests.js'
import type { Archive } from '../../../domain/aggregates/archive/state.js'
import { replayDecider, type ReplayCommand } from '../../../domain/aggregates/replay/decide.js'
import { ReplayRequest, StartReplayRequest } from '../../../domain/aggregates/replay/requests.js'
import type { Replay } from '../../../domain/aggregates/replay/state.js'
import { busArnOfRule } from '../../../domain/aggregates/rule/state.js'
import { parseResourceArn } from '../../../domain/aws/arn.js'
import { DAY_MS } from '../../../domain/support/time.js'
import { describeArchive, describeReplay } from '../../../projections/resources/archives.js'
import { arnOf, BUS_ID, DEFAULT_BUS_ARN, RULE_ID, SUBSCRIBER_ID } from './defaults.js'
import { HOME, requestReader, scenariosOf, type PartialRequest, type FactsOf, type StepContext } from './scenario.js'

const read = requestReader('Validation')

const ARCHIVE_NAME = 'history'

const archiveNamed = (state: Archive | undefined) => ({ ArchiveName: state?.name ?? ARCHIVE_NAME })

const archiveOperations = {
  CreateArchive: (
    draft: PartialRequest<CreateArchiveRequest>,
    { state, facts }: StepContext<Archive, FactsOf<ArchiveCommand, 'CreateArchive'>>,
  ) =>
    read(CreateArchiveRequest, { ...archiveNamed(state), EventSourceArn: DEFAULT_BUS_ARN }, draft, (request) => {
      const ids = { id: 'a'.repeat(25), busId: BUS_ID, ruleId: RULE_ID, subscriptionId: SUBSCRIBER_ID }
      const defaults = { home: HOME, ids, ruleNameIsTaken: false, busIsFull: false }
      return { type: 'CreateArchive', request, ...defaults, ...facts } as const
    }),

  UpdateArchive: (draft: PartialRequest<UpdateArchiveRequest>, { state }: StepContext<Archive, never>) =>
    read(UpdateArchiveRequest, archiveNamed(state), draft, (request) => ({ type: 'UpdateArchive', request }) as const),

  DeleteArchive: (draft: { readonly ArchiveName?: string }, { state }: StepContext<Archive, never>) =>
    read(ArchiveRequest, archiveNamed(state), draft, ({ ArchiveName }): ArchiveCommand => {
      return { type: 'DeleteArchive', name: ArchiveName }
    }),
}

/** The history of one archive, by default of the default bus. It holds no events, so it is described without a size. */
export const givenArchive = scenariosOf({
  operations: archiveOperations,
  decider: archiveDecider,
  describe: (archive: Archive) => describeArchive(archive),
})

const replayNamed = (state: Replay | undefined) => ({ ReplayName: state?.name ?? 'again' })

const replayOperations = {
  StartReplay(
    draft: PartialRequest<StartReplayRequest>,
    { state, nowMs, facts }: StepContext<Replay, FactsOf<ReplayCommand, 'StartReplay'>>,
  ) {
    const defaults = {
      ...replayNamed(state),
      EventSourceArn: arnOf('events', `archive/${ARCHIVE_NAME}`),
      EventStartTime: new Date(nowMs - DAY_MS),
      EventEndTime: new Date(nowMs),
      Destination: { Arn: DEFAULT_BUS_ARN },
    }
    return read(StartReplayRequest, defaults, draft, (request): ReplayCommand => {
      const { EventSourceArn: arn, Destination } = request
      const archive = { ...givenArchive({ CreateArchive: {} }).state!, arn, name: parseResourceArn(arn).name }
      return {
        type: 'StartReplay',
        request,
        home: HOME,
        id: 'p'.repeat(25),
        source: { archive: { ...archive, busArn: Destination.Arn }, nextSequence: 0 },
        destination: E.right({ id: BUS_ID, arn: Destination.Arn }),
        busArnOfRule,
        active: 0,
        ...facts,
      }
    })
  },

  CancelReplay: (draft: { readonly ReplayName?: string }, { state }: StepContext<Replay, never>) =>
    read(ReplayRequest, replayNamed(state), draft, ({ ReplayName }): ReplayCommand => {
      return { type: 'CancelReplay', name: ReplayName }
    }),
}

/** The history of one replay, by default of the last day. Its archive is of its destination, and it stays STARTING. */
export const givenReplay = scenariosOf({
  operations: replayOperations,
  decider: replayDecider,
  describe: (replay: Replay) => describeReplay(replay),
})
