// How pipes are declared.
import * as E from 'fp-ts/lib/Either.js'
import { decide } from '../../aggregates/pipe/decide.js'
import { CreatePipeRequest, type PipeSettings } from '../../aggregates/pipe/requests.js'
import { evolve, type Pipe } from '../../aggregates/pipe/state.js'
import { subscriptionOf } from '../../aggregates/pipe/subscriptions.js'
import { DEFAULT_CLASSIC_RETENTION_DAYS } from '../../aggregates/classic-bus/state.js'
import { parseArn, parseResourceArn } from '../../aws/arn.js'
import { targetRowOf } from '../../pipes/targets.js'
import { sameJson } from '../../support/json/canonical.js'
import { isDeletedTarget } from './custom-bus.js'
import { ID, revisedMembers, updating, type KindDefinition } from './definition.js'

const startOf = ({ SourceParameters }: PipeSettings) => {
  const { KinesisStreamParameters: kinesis, DynamoDBStreamParameters: table } = SourceParameters ?? {}
  return [(kinesis ?? table)?.StartingPosition, kinesis?.StartingPositionTimestamp]
}

/** UpdatePipe keeps the members of a block that it is not given, so this gives empty ones for those that have gone. */
const clearing = (stored: object = {}, declared: object = {}, isKept: (member: string) => boolean = () => true) => ({
  ...Object.fromEntries(
    Object.keys(stored).flatMap((member): [string, unknown][] =>
      member === 'InputTemplate' ? [[member, '']] : isKept(member) ? [[member, {}]] : [],
    ),
  ),
  ...declared,
})

const isBlockOf =
  (arn = '') =>
  (member: string) =>
    member === targetRowOf(arn).block

const STAGES = ['Enrichment', 'Target'] as const

const lacksSource = ({ currentState, hasFoundSource }: Pipe): boolean =>
  currentState.endsWith('_FAILED') && !hasFoundSource

export const pipes: KindDefinition<CreatePipeRequest, Pipe> = {
  label: 'pipe',
  api: 'pipes',
  request: CreatePipeRequest,
  nameIn: 'Name',
  references: { Enrichment: 'target', Target: 'target' },
  find: (existing, home, { Name }) => existing.pipes.byName(home, Name),
  dryRun(request, home, { nowMs }) {
    const facts = { id: ID, home, count: 0, quota: undefined, retentionDays: DEFAULT_CLASSIC_RETENTION_DAYS }
    const created = decide({ type: 'Create', request, ...facts }, undefined)
    if (E.isLeft(created)) return created
    const pipe = evolve(undefined, created.right[0]!, nowMs)
    return E.right([subscriptionOf({ ...pipe, isPolling: pipe.desiredState === 'RUNNING' })])
  },
  create: (request) => [['CreatePipe', request]],
  update({ request: given, found, revised }) {
    const { settings } = found
    if (given.Source !== settings.Source) return E.left('Source')
    if (!sameJson(startOf(given), startOf(settings))) return E.left('StartingPosition')
    const request = {
      ...given,
      SourceParameters: clearing(settings.SourceParameters, given.SourceParameters),
      EnrichmentParameters: clearing(
        settings.EnrichmentParameters,
        given.EnrichmentParameters,
        isBlockOf(given.Enrichment),
      ),
      TargetParameters: clearing(settings.TargetParameters, given.TargetParameters, isBlockOf(given.Target)),
    }
    const defaults = { DesiredState: 'RUNNING', Enrichment: '', LogConfiguration: { Level: 'OFF' } }
    const members = revisedMembers({ request, revised }, ['Name', 'Source'], defaults)
    const RoleArn = revised.includes('RoleArn') ? given.RoleArn : settings.RoleArn
    // Any update makes a pipe look for its source again.
    const retry = lacksSource(found) && { DesiredState: found.desiredState }
    return E.right(updating('UpdatePipe', { Name: given.Name, RoleArn }, { ...retry, ...members }))
  },
  remove(existing, arn) {
    const { name: Name, ...home } = parseResourceArn(arn)
    return existing.pipes.byName(home, Name) ? [['DeletePipe', { Name }]] : []
  },
  lapsed(found, request, existing, { hasEndpoint }) {
    const { settings } = found
    const mayFindSource = lacksSource(found) && hasEndpoint?.(parseArn(settings.Source).service)
    return [
      ...(mayFindSource ? ['Source'] : []),
      ...STAGES.filter(
        (stage) => settings[stage] !== request[stage] && isDeletedTarget(settings[stage] ?? '', existing),
      ),
    ]
  },
  warningOf: ({ name, currentState, stateReason = '' }) =>
    currentState.endsWith('_FAILED')
      ? {
          message: `The pipe '${name}' is ${currentState}: ${stateReason.replace(/\.?$/, '.')}`,
          remedy: 'Put that right, and apply it again.',
        }
      : undefined,
}
