// Every command that a pipe takes. A caller's change begins a passing state, and the server's `FinishTransition` ends it.
import * as E from 'fp-ts/lib/Either.js'
import { partitionOf } from '../../aws/arn.js'
import { memberPaths } from '../../aws/members.js'
import { CLASSIC_TAG_REFUSALS, decideTags, initialTags, type TagCommand } from '../../aws/tags.js'
import type { ResourceDecider } from '../../event-sourcing/decider.js'
import { refuse, type Decision } from '../../event-sourcing/refusal.js'
import type { AccountRegion } from '../../event-sourcing/streams.js'
import type { PipeChange } from './events.js'
import { mergeSettings, withoutEmptyMembers } from './merge.js'
import type { CreatePipeRequest, UpdatePipeRequest } from './requests.js'
import { evolve, isPassing, type Pipe } from './state.js'
import { deadLetterProblemOf, validateSettings } from './validate.js'

interface CreatePipe {
  readonly type: 'Create'
  readonly request: CreatePipeRequest
  readonly id: string
  readonly home: AccountRegion
  readonly retentionDays: number
  /** How many pipes the account has in the region, and may have. */
  readonly count: number
  readonly quota: number | undefined
}

interface FinishTransition {
  readonly type: 'FinishTransition'
  /** These two name the transition, since another node may have finished it while the source was checked. */
  readonly id: string
  readonly modifiedMs: number
  /** Why the source cannot be read, if it was checked. */
  readonly sourceProblem: string | undefined
}

export type PipeCommand =
  | CreatePipe
  | { readonly type: 'Update'; readonly request: UpdatePipeRequest }
  | { readonly type: 'Start' | 'Stop' | 'Delete' }
  | FinishTransition
  /** The poller says why the pipe keeps failing, or with no reason, that it works. */
  | { readonly type: 'ReportHealth'; readonly reason: string | undefined }
  | { readonly type: 'SetRetention'; readonly retentionDays: number }
  | TagCommand

export const pipeArn = ({ account, region }: AccountRegion, name: string): string =>
  `arn:${partitionOf(region)}:pipes:${region}:${account}:pipe/${name}`

export const decide = (command: PipeCommand, pipe: Pipe | undefined): Decision<PipeChange> => {
  if (command.type === 'Create') return create(command, pipe)
  if (pipe === undefined || pipe.deleted) return refuse('ResourceNotFound', 'The pipe does not exist.')
  const { id } = pipe
  const unlessPassing = (change: () => Decision<PipeChange>) =>
    isPassing(pipe.currentState) ? refuse('Conflict', `Pipe ${pipe.name} is updating concurrently.`) : change()
  switch (command.type) {
    case 'Update':
      return unlessPassing(() => update(command.request, pipe))
    case 'Start':
      return unlessPassing(() => E.right([{ type: 'PipeStartRequested', id }]))
    case 'Stop':
      return unlessPassing(() => E.right([{ type: 'PipeStopRequested', id }]))
    case 'Delete':
      return unlessPassing(() => E.right([{ type: 'PipeDeletionRequested', id }]))
    case 'FinishTransition':
      return E.right(finishTransition(command, pipe))
    case 'ReportHealth': {
      const { reason } = command
      if (pipe.currentState !== 'RUNNING' || reason === pipe.stateReason) return E.right([])
      return E.right([reason === undefined ? { type: 'PipeRecovered', id } : { type: 'PipeFailing', id, reason }])
    }
    case 'SetRetention': {
      const { retentionDays } = command
      return E.right(retentionDays === pipe.retentionDays ? [] : [{ type: 'PipeRetentionChanged', id, retentionDays }])
    }
    case 'Tag':
    case 'Untag':
      return decideTags<PipeChange>(command, pipe.tags, {
        tagged: (tags) => ({ type: 'PipeTagged', id, tags }),
        untagged: (keys) => ({ type: 'PipeUntagged', id, keys }),
        refusals: CLASSIC_TAG_REFUSALS,
      })
  }
}

export const pipeDecider: ResourceDecider<PipeCommand, Pipe, PipeChange> = { initialState: undefined, decide, evolve }

const create = (command: CreatePipe, existing: Pipe | undefined): Decision<PipeChange> => {
  const { request, id, home, retentionDays, count, quota } = command
  const { Name: name, DesiredState: desiredState = 'RUNNING', Tags, ...supplied } = request
  const arn = pipeArn(home, name)
  const settings = validateSettings(withoutEmptyMembers(supplied), arn)
  if (E.isLeft(settings)) return settings
  const tags = initialTags(Tags, CLASSIC_TAG_REFUSALS)
  if (E.isLeft(tags)) return tags
  if (existing && !existing.deleted) return refuse('Conflict', `Pipe ${name} already exists.`)
  if (count >= (quota ?? Infinity))
    return refuse('LimitExceeded', `The account has reached its quota of ${quota} pipes.`)
  return E.right([
    { type: 'PipeCreated', id, arn, name, settings: settings.right, desiredState, tags: tags.right, retentionDays },
  ])
}

const update = ({ Name, ...request }: UpdatePipeRequest, pipe: Pipe): Decision<PipeChange> => {
  const { DesiredState: desiredState = pipe.desiredState === 'RUNNING' ? 'RUNNING' : 'STOPPED', ...supplied } = request
  const settings = validateSettings(mergeSettings(pipe.settings, supplied), pipe.arn)
  if (E.isLeft(settings)) return settings
  return E.right([
    { type: 'PipeUpdated', id: pipe.id, settings: settings.right, desiredState, supplied: memberPaths(request) },
  ])
}

/** Whether the source must be found before the pipe's passing state can end well. */
export const mustFindSource = ({ currentState, hasFoundSource }: Pipe): boolean =>
  !hasFoundSource && currentState !== 'STOPPING' && currentState !== 'DELETING'

const finishTransition = (command: FinishTransition, pipe: Pipe): PipeChange[] => {
  const { id, currentState } = pipe
  if (!isPassing(currentState) || command.id !== id || command.modifiedMs !== pipe.modifiedMs) return []
  if (currentState === 'DELETING') return [{ type: 'PipeDeleted', id }]
  const problem =
    currentState === 'STOPPING' ? undefined : (deadLetterProblemOf(pipe.settings, pipe.arn) ?? command.sourceProblem)
  if (problem === undefined) return [{ type: 'PipeTransitionFinished', id }]
  return [
    { type: 'PipeTransitionFailed', id, reason: `Input parameter is invalid from the request due to : ${problem}` },
  ]
}
