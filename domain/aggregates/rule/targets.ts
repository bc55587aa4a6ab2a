// What a rule's target may be, and the transformer and parameters that it becomes. Where AWS's message for a refusal is
// known, it is the one given here.
import * as E from 'fp-ts/lib/Either.js'
import { parseArn } from '../../aws/arn.js'
import { checkArn, checkDeadLetterArn, invalidParameter } from '../../aws/classic-api.js'
import { refuse, type Result } from '../../event-sourcing/refusal.js'
import { readDocument } from '../../support/json/document.js'
import type { TargetParameters } from '../../targets/parameter-blocks.js'
import { capabilitiesOf, REGION_AND_ACCOUNT, type TargetType } from '../../targets/target-types.js'
import { parsePath } from '../../targets/transform/path.js'
import type { TransformConfig } from '../../targets/transform/rendering.js'
import { parseRuleTemplate, PREDEFINED, type RuleTransformer } from '../../targets/transform/rule-input.js'
import { isWellFormed, withNulls, type Template } from '../../targets/transform/template.js'
import { RULE_BLOCKS, type RuleTarget } from './target-requests.js'

interface RuleArns {
  readonly arn: string
  readonly busArn: string
}

/** Validates the targets of one PutTargets call. One that is invalid fails them all. */
export const validateTargets = (targets: readonly RuleTarget[], rule: RuleArns): Result<unknown> => {
  const repeated = targets.find(({ Id }, index) => targets.findIndex((other) => other.Id === Id) < index)
  if (repeated) return invalidParameter('targets', `More than one target with Id '${repeated.Id}' is provided.`)
  return E.sequenceArray(targets.map((target) => validateTarget(target, rule)))
}

const validateTarget = (target: RuleTarget, rule: RuleArns): Result<unknown> => {
  const { Arn, RoleArn, DeadLetterConfig: { Arn: queueArn } = {} } = target
  const arns = [checkArn(Arn), RoleArn && checkArn(RoleArn), queueArn && checkDeadLetterArn(queueArn)]
  const refused = arns.find((result) => result && E.isLeft(result))
  if (refused) return refused
  const { type } = capabilitiesOf(Arn)
  const problem =
    validateResource(target, type, rule) ?? validateInput(target, type) ?? validateParameters(target, type)
  return problem === undefined ? E.right(target) : refuse('Validation', problem)
}

const BUSES: readonly TargetType[] = ['classic-bus', 'custom-bus']
const NEED_A_ROLE: readonly TargetType[] = [...BUSES, 'step-functions', 'kinesis', 'firehose', 'api-destination']

const validateResource = (target: RuleTarget, type: TargetType, rule: RuleArns): string | undefined => {
  const { Id, Arn, RoleArn, DeadLetterConfig } = target
  const [{ account, region }, home] = [parseArn(Arn), parseArn(rule.arn)]
  // Both become part of the address that is called.
  if (type !== 'other' && !REGION_AND_ACCOUNT.test(`${region}:${account}`))
    return `The ARN of target ${Id} must have a region and an account.`
  if (type === 'sns' && Arn.endsWith('.fifo')) return 'SNS FIFO is not a supported service for a target.'
  if (type === 'archive') return `Target ${Id} cannot be an archive. CreateArchive makes the rule that feeds one.`
  if (Arn === rule.busArn) return `Target ${Id} cannot be the rule's own event bus.`
  // A destination has no policy of its own, so another account's rule would be sent with its owner's credentials.
  if (type === 'api-destination' && (account !== home.account || region !== home.region))
    return `The API destination of target ${Id} must be in the rule's account and region.`
  if (DeadLetterConfig?.Arn !== undefined && parseArn(DeadLetterConfig.Arn).region !== home.region)
    return `The dead-letter queue of target ${Id} must be in the rule's region.`
  if (RoleArn === undefined) return NEED_A_ROLE.includes(type) ? `RoleArn is required for target ${Arn}.` : undefined
  // A bus's policy may name a role, so a rule must not pass for another account's.
  return BUSES.includes(type) && parseArn(RoleArn).account !== home.account
    ? `The role of target ${Id} must be in the rule's account.`
    : undefined
}

const sourceOf = (text: string) => `[Source: (String)"${text}"; line: 1, column: 1]`

const validateInput = (target: RuleTarget, type: TargetType): string | undefined => {
  const { Id, Input, InputPath, InputTransformer } = target
  const settings = [Input, InputPath, InputTransformer].filter((setting) => setting !== undefined)
  if (settings.length > 1) return `Only one of Input, InputPath, or InputTransformer must be provided for target ${Id}.`
  if (settings.length > 0 && BUSES.includes(type)) return `Modifying the input for target ${Id} is not supported`
  if (Input !== undefined && !readDocument(Input))
    return `JSON syntax error in input for target ${Id}: ${sourceOf(Input)}`
  const declared = InputTransformer?.InputPathsMap ?? {}
  if (![InputPath ?? '$', ...Object.values(declared)].every(parsePath)) return `InputPath for target ${Id} is invalid.`
  if (!InputTransformer) return undefined

  const template = parseRuleTemplate(InputTransformer.InputTemplate)
  const unknown = template.slots.find(({ name }) => !Object.hasOwn(declared, name) && !PREDEFINED.has(name))
  if (unknown) return `InputTemplate for target ${Id} contains invalid placeholder ${unknown.name}.`
  const checked = withNulls(template)
  if (!isWellFormed(checked)) return `Invalid InputTemplate for target ${Id} : ${sourceOf(checked)}.`
  const key = template.slots.find((_, index) => isQuotedKey(template, index))
  return key && `Invalid InputTemplate for target ${Id} : the placeholder ${key.name} cannot be an object's key.`
}

const isQuotedKey = ({ slots, ending }: Template, index: number): boolean =>
  slots[index]!.place === 'string' &&
  /[{,]\s*"$/.test(slots[index]!.before) &&
  /^"\s*:/.test(slots[index + 1]?.before ?? ending)

/** The services whose targets take each block, named as in their ARNs. */
const SERVICES_OF_BLOCK: Record<keyof typeof RULE_BLOCKS, readonly string[]> = {
  SqsParameters: ['sqs'],
  KinesisParameters: ['kinesis'],
  HttpParameters: ['execute-api'],
  EcsParameters: ['ecs'],
  BatchParameters: ['batch'],
  RunCommandParameters: ['ssm'],
  RedshiftDataParameters: ['redshift', 'redshift-serverless'],
  SageMakerPipelineParameters: ['sagemaker'],
  AppSyncParameters: ['appsync'],
}

const blocksOf = (target: RuleTarget) =>
  (Object.keys(RULE_BLOCKS) as (keyof typeof RULE_BLOCKS)[]).filter((block) => target[block] !== undefined)

const validateParameters = (target: RuleTarget, type: TargetType): string | undefined => {
  const { Id, Arn, SqsParameters, KinesisParameters } = target
  const service = type === 'api-destination' ? 'execute-api' : parseArn(Arn).service
  const foreign = blocksOf(target).find((block) => !SERVICES_OF_BLOCK[block].includes(service))
  if (foreign) return `Parameter(s) ${foreign} not supported for target: ${Id}.`
  if (type === 'sqs' && Arn.endsWith('.fifo') && !SqsParameters)
    return `Parameter(s) SqsParameters must be specified for target: ${Id}.`
  return KinesisParameters && !parsePath(KinesisParameters.PartitionKeyPath)
    ? `PartitionKeyPath for target ${Id} is invalid.`
    : undefined
}

const transformerOf = ({ Input, InputPath, InputTransformer }: RuleTarget, ruleArn: string): RuleTransformer => {
  if (Input !== undefined) return { Type: 'INPUT', Input, ruleArn }
  if (InputPath !== undefined) return { Type: 'INPUT_PATH', InputPath, ruleArn }
  if (InputTransformer) return { Type: 'INPUT_TRANSFORMER', ...InputTransformer, ruleArn }
  return { Type: 'MATCHED_EVENT', ruleArn }
}

/** Puts a target's parameters in the form that the adapters read, with what AWS adds for its type. */
const parametersOf = (target: RuleTarget, ruleArn: string): TargetParameters => {
  switch (capabilitiesOf(target.Arn).type) {
    case 'kinesis':
      return { KinesisParameters: { PartitionKey: target.KinesisParameters?.PartitionKeyPath ?? '$.id' } }
    case 'logs':
      return { CloudWatchLogsParameters: { Timestamp: '$.time' } }
    case 'api-gateway': {
      const source = { 'X-Amz-Source-Account': parseArn(ruleArn).account, 'X-Amz-Source-Arn': ruleArn }
      const HeaderParameters = { ...target.HttpParameters?.HeaderParameters, ...source }
      return { HttpParameters: { ...target.HttpParameters, HeaderParameters, InvocationTimeoutSeconds: '5' } }
    }
    default:
      return Object.fromEntries(blocksOf(target).map((block) => [block, target[block]]))
  }
}

/** Maps a valid target to the settings that turn a bus event into its request. */
export const transformOf = (target: RuleTarget, ruleArn: string): TransformConfig => ({
  transformer: transformerOf(target, ruleArn),
  parameters: parametersOf(target, ruleArn),
})
