import { present } from '../../aws/classic-api.js'
import type { Subscription, SubscriptionSource } from '../../delivery/subscription.js'
import { sourceTypeOf } from '../../pipes/records.js'
import { BATCH_BYTES_MAX, isSynchronous, type PipeFlow, type Stage } from '../../pipes/stage.js'
import { targetRowOf } from '../../pipes/targets.js'
import { capabilitiesOf } from '../../targets/target-types.js'
import type { PipeChange } from './events.js'
import type { PipeSettings, PipeTargetParameters } from './requests.js'
import { patternsOf, type Pipe } from './state.js'
import { narrowestOf, sourceBlockOf } from './validate.js'

/** A subscription is kept as JSON, which has no infinity. */
export const NO_LIMIT = 2 ** 40

const limitOf = (setting = -1): number => (setting === -1 ? NO_LIMIT : setting)

/** Gives the blocks the names that the targets' adapters know. Unlike a rule, a pipe waits for a function by default. */
const stageOf = (arn: string, given: PipeTargetParameters = {}): Stage => {
  const {
    InputTemplate: template,
    SqsQueueParameters: SqsParameters,
    KinesisStreamParameters: KinesisParameters,
    LambdaFunctionParameters,
    StepFunctionStateMachineParameters,
    ...others
  } = given
  const { takesJsonList, block } = capabilitiesOf(arn)
  const isForgotten =
    (LambdaFunctionParameters ?? StepFunctionStateMachineParameters)?.InvocationType === 'FIRE_AND_FORGET'
  const invocation = takesJsonList && { [block!]: { InvocationType: isForgotten ? 'EVENT' : 'REQUEST_RESPONSE' } }
  return { arn, template, parameters: present({ ...others, SqsParameters, KinesisParameters, ...invocation }) }
}

const flowOf = (settings: PipeSettings): PipeFlow => {
  const { Source, Enrichment, EnrichmentParameters, Target, TargetParameters } = settings
  const enrichment = Enrichment === undefined ? undefined : stageOf(Enrichment, EnrichmentParameters)
  const target = stageOf(Target, TargetParameters)
  const first = enrichment ?? target
  const { type, batchBytesMax } = capabilitiesOf(first.arn)
  return {
    sourceArn: Source,
    isStream: sourceTypeOf(Source) !== 'sqs',
    batchBytesMax: type === 'lambda' && isSynchronous(first) ? BATCH_BYTES_MAX : batchBytesMax,
    enrichment,
    target,
  }
}

/** The one subscription that a pipe has, to its own log. */
export const subscriptionOf = ({ id, arn, settings, filterVersion, isPolling, deleted }: Pipe): Subscription => {
  const pipe = flowOf(settings)
  const block = sourceBlockOf(settings)
  const patterns = patternsOf(settings)
  const usualSize = Math.min(pipe.isStream ? 100 : 10, targetRowOf(narrowestOf(settings)).batchSizeMax)
  const streamPolicy = block.OnPartialBatchItemFailure ? 'bisected-stream' : 'stream'
  return {
    id,
    arn,
    owner: { kind: 'pipe' },
    busId: id,
    busArn: arn,
    isMatching: true,
    state: deleted ? 'withdrawn' : isPolling ? 'running' : 'stopped',
    filters:
      patterns.length > 0
        ? [{ Scope: 'DATA', Pattern: `[${patterns.join(',')}]`, allowsWildcards: true, isAnyOf: true }]
        : [],
    filterVersion,
    pipe,
    // The stages do the transforming.
    transformer: { Type: 'RAW' },
    parameters: {},
    targetArn: settings.Target,
    roleArn: settings.RoleArn,
    ordering: pipe.isStream || settings.Source.endsWith('.fifo') ? 'FIFO' : 'UNORDERED',
    batching: {
      MaxBatchSize: block.BatchSize ?? usualSize,
      // Each shard has a window of its own, which its reader keeps.
      MaxBatchWindowInSeconds: pipe.isStream ? 0 : (block.MaximumBatchingWindowInSeconds ?? 0),
    },
    failurePolicy: pipe.isStream ? streamPolicy : 'queue',
    retryPolicy: {
      MaxRetryAttempts: pipe.isStream ? limitOf(block.MaximumRetryAttempts) : 0,
      MaxEventAgeInSeconds: limitOf(block.MaximumRecordAgeInSeconds),
    },
    onFailureArn: block.DeadLetterConfig?.Arn,
  }
}

export const pipeSource: SubscriptionSource<Pipe, PipeChange> = {
  subscriptionsOf: (pipe) => [subscriptionOf(pipe)],
  creates: (event) => event.type === 'PipeCreated',
  skipsBacklog: () => false,
}
