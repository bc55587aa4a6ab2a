import { withoutKeys, type Tags } from '../../aws/tags.js'
import { refuse, type Result } from '../../event-sourcing/refusal.js'
import { sameJson } from '../../support/json/canonical.js'
import type { PipeChange } from './events.js'
import type { DesiredState, PipeSettings } from './requests.js'

/** Each passing state, and the state that it ends in if it fails. */
const FAILED_STATES = {
  CREATING: 'CREATE_FAILED',
  UPDATING: 'UPDATE_FAILED',
  STARTING: 'START_FAILED',
  STOPPING: 'STOP_FAILED',
  DELETING: 'DELETE_FAILED',
} as const

type PassingState = keyof typeof FAILED_STATES

export interface Pipe {
  /** It is also the id of the pipe's log, and of its subscription. */
  readonly id: string
  readonly arn: string
  readonly name: string
  readonly createdMs: number

  readonly settings: PipeSettings
  /** Counts from 1. */
  readonly filterVersion: number
  readonly tags: Tags
  readonly retentionDays: number
  /** When the last passing state began. */
  readonly modifiedMs: number

  readonly desiredState: DesiredState | 'DELETED'
  readonly currentState: DesiredState | PassingState | (typeof FAILED_STATES)[PassingState]
  readonly stateReason?: string
  /** Whether it reads its source. A running pipe goes on doing so while it is updated. */
  readonly isPolling: boolean
  /** True once its source has been found. After that, a source that fails does not stop the pipe. */
  readonly hasFoundSource: boolean
  readonly deleted: boolean
}

export const isPassing = (state: Pipe['currentState']): state is PassingState => state in FAILED_STATES

/** Returns the patterns, of which a record must match one. A filter with no pattern is no filter. */
export const patternsOf = ({ SourceParameters }: PipeSettings): string[] =>
  (SourceParameters?.FilterCriteria?.Filters ?? []).flatMap(({ Pattern }) => Pattern || [])

export const evolve = (pipe: Pipe | undefined, event: PipeChange, timeMs: number): Pipe => {
  if (event.type === 'PipeCreated') {
    const { type, ...created } = event
    const fresh = { filterVersion: 1, isPolling: false, hasFoundSource: false, deleted: false }
    return { ...created, ...fresh, currentState: 'CREATING', createdMs: timeMs, modifiedMs: timeMs }
  }
  if (pipe === undefined) throw new Error(`${event.type} was recorded for a pipe that does not exist`)
  const begin = (currentState: PassingState, desiredState: Pipe['desiredState']): Pipe => ({
    ...pipe,
    currentState,
    desiredState,
    stateReason: undefined,
    isPolling: pipe.isPolling && desiredState === 'RUNNING',
    modifiedMs: timeMs,
  })
  switch (event.type) {
    case 'PipeUpdated': {
      const { settings, desiredState } = event
      const filterVersion = pipe.filterVersion + Number(!sameJson(patternsOf(settings), patternsOf(pipe.settings)))
      return { ...begin('UPDATING', desiredState), settings, filterVersion }
    }
    case 'PipeStartRequested':
      return begin('STARTING', 'RUNNING')
    case 'PipeStopRequested':
      return begin('STOPPING', 'STOPPED')
    case 'PipeDeletionRequested':
      return begin('DELETING', 'DELETED')
    case 'PipeTransitionFinished': {
      const isPolling = pipe.desiredState === 'RUNNING'
      const hasFoundSource = pipe.hasFoundSource || pipe.currentState !== 'STOPPING'
      return { ...pipe, currentState: isPolling ? 'RUNNING' : 'STOPPED', isPolling, hasFoundSource }
    }
    case 'PipeTransitionFailed': {
      const currentState = isPassing(pipe.currentState) ? FAILED_STATES[pipe.currentState] : pipe.currentState
      return { ...pipe, currentState, stateReason: event.reason, isPolling: false }
    }
    case 'PipeDeleted':
      return { ...pipe, deleted: true }
    case 'PipeFailing':
      return { ...pipe, stateReason: event.reason }
    case 'PipeRecovered':
      return { ...pipe, stateReason: undefined }
    case 'PipeRetentionChanged':
      return { ...pipe, retentionDays: event.retentionDays }
    case 'PipeTagged':
      return { ...pipe, tags: { ...pipe.tags, ...event.tags } }
    case 'PipeUntagged':
      return { ...pipe, tags: withoutKeys(pipe.tags, event.keys) }
  }
}

export const pipeNotFound = (name: string): Result<never> => refuse('ResourceNotFound', `Pipe ${name} does not exist.`)
