// Checks a pipe's settings as a whole. Whether the source exists is checked afterwards, and the enrichment and the
// target only by calling them.
import * as E from 'fp-ts/lib/Either.js'
import { parseArn, type Arn } from '../../aws/arn.js'
import { isMap } from '../../aws/shape.js'
import { refuse, type Result } from '../../event-sourcing/refusal.js'
import { compilePattern } from '../../pattern/pattern.js'
import { SOURCES, sourceTypeOf, type SourceType } from '../../pipes/records.js'
import { targetRowOf } from '../../pipes/targets.js'
import { validateTemplate } from '../../pipes/templates.js'
import { plainFields } from '../../targets/http/fields.js'
import { permitted, validateHeaders } from '../../targets/http/headers.js'
import { targetTypeOf } from '../../targets/target-types.js'
import type { PipeSettings, PipeTargetParameters, SourceParameters } from './requests.js'
import { patternsOf } from './state.js'

/** The member that is at fault, and why. */
type Problem = readonly [name: string, message: string] | undefined

const UNSUPPORTED_SOURCE =
  'ledgerbus reads SQS queues, Kinesis streams and DynamoDB streams. It does not support Kafka, MQ or other sources.'

/** Returns the block of settings for the pipe's type of source. Each type's members are among a Kinesis stream's. */
export const sourceBlockOf = ({
  Source,
  SourceParameters,
}: PipeSettings): Partial<NonNullable<SourceParameters['KinesisStreamParameters']>> =>
  SourceParameters?.[SOURCES[sourceTypeOf(Source)!].block] ?? {}

/** Returns whichever of the enrichment and the target takes the smaller batch. */
export const narrowestOf = ({ Enrichment, Target }: PipeSettings): string =>
  Enrichment && targetRowOf(Enrichment).batchSizeMax < targetRowOf(Target).batchSizeMax ? Enrichment : Target

const validateLocation = (name: string, arn: string | undefined, pipe: Arn): Problem => {
  if (arn === undefined) return undefined
  const { partition, region, account } = parseArn(arn)
  if (partition !== pipe.partition || region !== pipe.region)
    return [name, 'Creating cross-region pipe is not permitted.']
  return account === pipe.account ? undefined : [name, `${name} must be in the pipe's account, ${pipe.account}.`]
}

const validateSourceBlocks = (settings: PipeSettings, type: SourceType): Problem => {
  const { block } = SOURCES[type]
  const { FilterCriteria, ...blocks } = settings.SourceParameters ?? {}
  const foreign = Object.keys(blocks).find((name) => name !== block)
  if (foreign) return [foreign, `Invalid source parameter provided for source ${type}.`]
  if (type !== 'sqs' && !blocks[block]) return [`SourceParameters.${block}`, 'Missing required parameter.']
  const { StartingPosition, StartingPositionTimestamp } = sourceBlockOf(settings)
  return (StartingPosition === 'AT_TIMESTAMP') === (StartingPositionTimestamp !== undefined)
    ? undefined
    : [
        'StartingPositionTimestamp',
        'StartingPositionTimestamp goes with the StartingPosition AT_TIMESTAMP, which needs it.',
      ]
}

const validatePattern = (pattern: string, type: SourceType): Problem => {
  const invalid = (reason: string): Problem => [
    'Pattern',
    `Invalid Event Pattern. Reason: ${reason.replace(/\.$/, '')}.`,
  ]
  const compiled = compilePattern(pattern)
  if (E.isLeft(compiled)) return invalid(compiled.left)
  const { contents } = SOURCES[type]
  const condition = (JSON.parse(pattern) as Record<string, unknown>)[contents]
  return type === 'sqs' || condition === undefined || isMap(condition)
    ? undefined
    : invalid(`"${contents}" must be an object`)
}

const validateBlocks = (role: 'target' | 'enrichment', arn: string, parameters: PipeTargetParameters = {}): Problem => {
  const { InputTemplate, ...blocks } = parameters
  const foreign = Object.keys(blocks).find((name) => name !== targetRowOf(arn).block)
  if (foreign) return [foreign, `Invalid ${role} parameter provided for ${role}.`]
  const badHeader = validateHeaders(permitted(plainFields(blocks.HttpParameters?.HeaderParameters)))
  if (badHeader) return ['HeaderParameters', `No request could be sent: ${badHeader}.`]
  const problem = InputTemplate === undefined ? undefined : validateTemplate(InputTemplate)
  return problem === undefined ? undefined : ['InputTemplate', problem]
}

const validateEnrichment = ({ Enrichment, EnrichmentParameters }: PipeSettings): Problem => {
  if (Enrichment === undefined) return undefined
  return targetRowOf(Enrichment).enriches
    ? validateBlocks('enrichment', Enrichment, EnrichmentParameters)
    : ['Enrichment', 'An enrichment is a Lambda function, a state machine, an API destination or API Gateway.']
}

const validateTarget = ({ Target, TargetParameters }: PipeSettings): Problem => {
  const type = targetTypeOf(Target)
  const isFifo = Target.endsWith('.fifo')
  if (type === 'sns' && isFifo) return ['Target', 'SNS FIFO topics are not supported as a pipe target.']
  const { block } = targetRowOf(Target)
  const isMissing = (type === 'kinesis' || (type === 'sqs' && isFifo)) && !Object.hasOwn(TargetParameters ?? {}, block!)
  return (
    validateBlocks('target', Target, TargetParameters) ??
    (isMissing ? [`TargetParameters.${block}`, 'Missing required target parameter.'] : undefined)
  )
}

const validateBatchSize = (settings: PipeSettings): Problem => {
  const { BatchSize = 1 } = sourceBlockOf(settings)
  const arn = narrowestOf(settings)
  const { batchSizeMax } = targetRowOf(arn)
  const limit = `the max supported batch size ${batchSizeMax} for target ${parseArn(arn).service}`
  return BatchSize > batchSizeMax
    ? ['BatchSize', `The configured batch size ${BatchSize} is greater than ${limit}.`]
    : undefined
}

const problemOf = (settings: PipeSettings, pipe: Arn): Problem => {
  const type = sourceTypeOf(settings.Source)
  if (!type) return ['Source', UNSUPPORTED_SOURCE]
  return (
    validateLocation('Source', settings.Source, pipe) ??
    validateLocation('Enrichment', settings.Enrichment, pipe) ??
    validateLocation('Target', settings.Target, pipe) ??
    validateSourceBlocks(settings, type) ??
    patternsOf(settings)
      .map((pattern) => validatePattern(pattern, type))
      .find(Boolean) ??
    validateEnrichment(settings) ??
    validateTarget(settings) ??
    validateBatchSize(settings)
  )
}

/** A refusal's message is itself JSON, as on AWS. */
export const validateSettings = (settings: PipeSettings, pipeArn: string): Result<PipeSettings> => {
  const [Name, Message] = problemOf(settings, parseArn(pipeArn)) ?? []
  return Name ? refuse('Validation', JSON.stringify({ ValidationErrorFields: [{ Name, Message }] })) : E.right(settings)
}

/** Returns why the pipe cannot use its dead-letter destination. AWS takes such a pipe, and then fails it. */
export const deadLetterProblemOf = (settings: PipeSettings, pipeArn: string): string | undefined => {
  const arn = sourceBlockOf(settings).DeadLetterConfig?.Arn
  if (arn === undefined) return undefined
  const type = targetTypeOf(arn)
  return type === 'sqs' || type === 'sns'
    ? validateLocation('DeadLetterConfig.Arn', arn, parseArn(pipeArn))?.[1]
    : "The service specified by the TargetArn isn't supported as a destination."
}
