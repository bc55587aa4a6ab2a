// A pipe's stream is named after the pipe, so it also holds the earlier pipes of that name. Each has an id of its own.
import * as t from 'io-ts'
import { Tags } from '../../aws/tags.js'
import { domainEvent } from '../../event-sourcing/recorded.js'
import { DesiredState, PipeSettings } from './requests.js'

const id = t.string

export const PipeChange = t.union([
  // Each of these five begins a passing state, such as CREATING.
  domainEvent('PipeCreated', {
    id,
    arn: t.string,
    name: t.string,
    settings: PipeSettings,
    desiredState: DesiredState,
    tags: Tags,
    /** How long the pipe's log keeps the records that were read. */
    retentionDays: t.number,
  }),
  /** `settings` are the merged ones, and `supplied` names the members that the request had. */
  domainEvent('PipeUpdated', {
    id,
    settings: PipeSettings,
    desiredState: DesiredState,
    supplied: t.readonlyArray(t.string),
  }),
  domainEvent('PipeStartRequested', { id }),
  domainEvent('PipeStopRequested', { id }),
  domainEvent('PipeDeletionRequested', { id }),

  // Each of these three ends one.
  domainEvent('PipeTransitionFinished', { id }),
  domainEvent('PipeTransitionFailed', { id, reason: t.string }),
  domainEvent('PipeDeleted', { id }),

  /** The source or the target of a running pipe keeps failing. The pipe goes on trying. */
  domainEvent('PipeFailing', { id, reason: t.string }),
  domainEvent('PipeRecovered', { id }),

  domainEvent('PipeRetentionChanged', { id, retentionDays: t.number }),
  domainEvent('PipeTagged', { id, tags: Tags }),
  domainEvent('PipeUntagged', { id, keys: t.readonlyArray(t.string) }),
])
export type PipeChange = t.TypeOf<typeof PipeChange>
