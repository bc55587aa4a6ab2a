// What a pipe can do with each type of target or enrichment. The batches differ from those of subscribers.
import { parseArn } from '../aws/arn.js'
import { targetTypeOf } from '../targets/target-types.js'

interface TargetRow {
  /** The one block of parameters that it takes. */
  readonly block?: string
  readonly batchSizeMax: number
  readonly enriches?: true
}

/** A row is found by the type of target, and failing that by the service in its ARN. */
const TARGETS = new Map<string, TargetRow>([
  ['sqs', { block: 'SqsQueueParameters', batchSizeMax: 10 }],
  ['sns', { batchSizeMax: 10 }],
  ['classic-bus', { block: 'EventBridgeEventBusParameters', batchSizeMax: 10 }],
  ['kinesis', { block: 'KinesisStreamParameters', batchSizeMax: 500 }],
  ['firehose', { batchSizeMax: 500 }],
  ['logs', { block: 'CloudWatchLogsParameters', batchSizeMax: 10_000 }],
  ['lambda', { block: 'LambdaFunctionParameters', batchSizeMax: 10_000, enriches: true }],
  ['step-functions', { block: 'StepFunctionStateMachineParameters', batchSizeMax: 10_000, enriches: true }],
  ['api-destination', { block: 'HttpParameters', batchSizeMax: 1, enriches: true }],
  ['api-gateway', { block: 'HttpParameters', batchSizeMax: 1, enriches: true }],
  ['ecs', { block: 'EcsTaskParameters', batchSizeMax: 1 }],
  ['batch', { block: 'BatchJobParameters', batchSizeMax: 1 }],
  ['redshift', { block: 'RedshiftDataParameters', batchSizeMax: 1 }],
  ['redshift-serverless', { block: 'RedshiftDataParameters', batchSizeMax: 1 }],
  ['sagemaker', { block: 'SageMakerPipelineParameters', batchSizeMax: 1 }],
  // AWS's own samples send batches to Timestream, and its WriteRecords takes 100.
  ['timestream', { block: 'TimestreamParameters', batchSizeMax: 100 }],
])

export const targetRowOf = (arn: string): TargetRow =>
  TARGETS.get(targetTypeOf(arn) ?? '') ?? TARGETS.get(parseArn(arn).service) ?? { batchSizeMax: 1 }
