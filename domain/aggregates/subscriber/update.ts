// An update is all or nothing: one refusal, or one append that holds everything it changed.
import * as E from 'fp-ts/lib/Either.js'
import { pipe } from 'fp-ts/lib/function.js'
import { memberPaths } from '../../aws/members.js'
import { accepts, busNotFound, type Bus } from '../bus/state.js'
import { sameJson } from '../../support/json/canonical.js'
import { refuse, type Decision, type Result } from '../../event-sourcing/refusal.js'
import { authorizeRole, configure } from './configuration.js'
import type { Filters, SubscriberChange } from './events.js'
import { allowsFilterChange } from './filter-quota.js'
import { sameFilters } from './filters.js'
import { TARGET_ARN_PATH, type UpdateSubscriberRequest } from './requests.js'
import { unrevoked, type Configuration, type Subscriber } from './state.js'
import { targetOf } from '../../targets/target-types.js'

export interface UpdateSubscriber {
  readonly type: 'Update'
  readonly request: UpdateSubscriberRequest
  readonly nowMs: number
  /** It is `undefined` if the bus was deleted, which only a revoked subscriber outlives. */
  readonly bus: Bus | undefined
  /** Whether its replay is still catching up. */
  readonly isReplaying: boolean
}

/** Checks, in AWS's order: permission, state, meaning, and last the filter quota. */
export const update = (command: UpdateSubscriber, subscriber: Subscriber): Decision<SubscriberChange> => {
  const { SubscriberArn, ...supplied } = command.request
  return pipe(
    E.Do,
    E.tap(() => authorizeRole(supplied, subscriber.arn)),
    E.tap(() => unrevoked(subscriber, 'updated')),
    E.tap(() => isReady(subscriber, command.bus)),
    E.bind('target', () => targetOf(subscriber.targetArn, TARGET_ARN_PATH)),
    E.bind('next', ({ target }) => configure(subscriber, supplied, target)),
    E.bind('stateChange', () => stopOrResume(command, subscriber)),
    E.bind('filterChange', ({ next }) => changeFilters(subscriber, next.filters, command.nowMs)),
    E.map(({ next, stateChange, filterChange }) => [
      { type: 'SubscriberUpdateAccepted', supplied: memberPaths(supplied) },
      // The filter change comes first, so that a version ends with the transformer and parameters that went with it.
      ...filterChange,
      ...replacements(subscriber, next),
      ...stateChange,
    ]),
  )
}

const isReady = (subscriber: Subscriber, bus: Bus | undefined): Result<unknown> => {
  if (subscriber.provisioning)
    return refuse('InvalidState', 'Subscriber cannot be updated while its ConnectivityState is PROVISIONING')
  return bus ? accepts(bus, 'UpdateSubscriber') : busNotFound(subscriber.busArn)
}

const changeFilters = (subscriber: Subscriber, filters: Filters, nowMs: number): Decision<SubscriberChange> => {
  if (sameJson(subscriber.filters, filters)) return E.right([])
  if (sameFilters(subscriber.filters, filters)) return E.right([{ type: 'SubscriberFiltersReworded', filters }])
  return pipe(
    allowsFilterChange(subscriber.filterChangeTimes, nowMs),
    E.map(() => [{ type: 'SubscriberFiltersChanged', filters, version: subscriber.filterVersion + 1 }]),
  )
}

const replacements = (stored: Configuration, next: Configuration): SubscriberChange[] => {
  const { description, transformer, parameters, roleArn, retryPolicy, batching, onFailureArn, logging } = next
  const ifChanged = (member: keyof Configuration, change: SubscriberChange) =>
    sameJson(stored[member], next[member]) ? [] : [change]
  return [
    ...ifChanged('description', { type: 'SubscriberDescriptionChanged', description }),
    ...ifChanged('transformer', { type: 'TransformerReplaced', transformer }),
    ...ifChanged('parameters', { type: 'TargetParametersReplaced', parameters }),
    ...ifChanged('roleArn', { type: 'RoleReplaced', roleArn }),
    ...ifChanged('retryPolicy', { type: 'RetryPolicyReplaced', retryPolicy }),
    ...ifChanged('batching', { type: 'BatchingReplaced', batching }),
    ...ifChanged('onFailureArn', { type: 'OnFailureDestinationReplaced', onFailureArn }),
    ...ifChanged('logging', { type: 'LoggingReplaced', logging }),
  ]
}

const stopOrResume = (
  { request, isReplaying }: UpdateSubscriber,
  subscriber: Subscriber,
): Decision<SubscriberChange> => {
  const resumes = subscriber.state === 'STOPPED' && request.State === 'RUNNING'
  if (!resumes) {
    if (request.ResumePosition)
      return refuse('InvalidInput', 'ResumePosition is only supported when State changes from STOPPED to RUNNING')
    return E.right(subscriber.state === 'RUNNING' && request.State === 'STOPPED' ? [{ type: 'SubscriberStopped' }] : [])
  }
  const position = request.ResumePosition ?? 'LAST_PROCESSED'
  // LATEST skips to live bus events, which a bounded replay never reaches and an open one has not reached yet.
  if (position === 'LATEST' && (isReplaying || subscriber.replay?.endMs !== undefined))
    return refuse('InvalidInput', 'ResumePosition cannot be LATEST for a replay that has an EndPoint or is catching up')
  return E.right([{ type: 'SubscriberResumed', position }])
}
