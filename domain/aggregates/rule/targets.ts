// What a rule's target may be, and the transformer and parameters that it becomes. Where AWS's message for a refusal is
// known, it is the one given here.
import * as E from 'fp-ts/lib/Either.js'
import { parseArn } from '../../aws/arn.js'
import { refuse, type Result } from '../../event-sourcing/refusal.js'
import { readDocument } from '../../support/json/document.js'
import type { TargetParameters } from '../../targets/parameter-blocks.js'
import { capabilitiesOf, type TargetType } from '../../targets/target-types.js'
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
export const validateTargets = (targets: readonly RuleTarget[], rule: RuleArns): Result<readonly RuleTarget[]> => {
  const problem = validateIds(targets) ?? targets.map((target) => validateTarget(target, rule)).find(Boolean)
  return problem === undefined ? E.right(targets) : refuse('Validation', problem)
}

const notValid = (parameter: string, reason: string) => `Parameter ${parameter} is not valid. Reason: ${reason}`

const validateIds = (targets: readonly RuleTarget[]): string | undefined => {
  const repeated = targets.find(({ Id }, index) => targets.findIndex((other) => other.Id === Id) < index)
  return repeated && notValid('targets', `More than one target with Id '${repeated.Id}' is provided.`)
}

const validateTarget = (target: RuleTarget, rule: RuleArns): string | undefined => {
  const { Arn, RoleArn, DeadLetterConfig } = target
  const malformed = [Arn, RoleArn, DeadLetterConfig?.Arn].find((arn) => arn !== undefined && !ARN.test(arn))
  if (malformed !== undefined) return notValid(malformed, 'Provided Arn is not in correct format.')
  const { type } = capabilitiesOf(Arn)
  return (
    validateResource(target, type, rule) ??
    validateInput(target, type) ??
    validateParameters(target, type) ??
    validateDeadLetterQueue(target, rule)
  )
}

const ARN = /^arn:aws[a-z0-9-]*:[a-z0-9-]+:[a-z0-9-]*:(\d{12})?:[^\p{Cc}]+$/u

const BUSES: readonly TargetType[] = ['classic-bus', 'custom-bus']
const NEED_A_ROLE: readonly TargetType[] = [...BUSES, 'step-functions', 'kinesis', 'firehose', 'api-destination']

const validateResource = ({ Arn, RoleArn }: RuleTarget, type: TargetType, rule: RuleArns): string | undefined => {
  const [target, owner] = [parseArn(Arn), parseArn(rule.arn)]
  if (type !== 'other' && !(target.region && target.account))
    return notValid(Arn, 'Provided Arn is not in correct format.')
  if (type === 'sns' && Arn.endsWith('.fifo')) return 'SNS FIFO is not a supported service for a target.'
  if (Arn === rule.busArn) return notValid(Arn, "A rule's own event bus cannot be its target.")
  // A destination has no policy of its own, so another account's rule would be sent with its owner's credentials.
  if (type === 'api-destination' && (target.account !== owner.account || target.region !== owner.region))
    return notValid(Arn, "An API destination must be in the rule's account and region.")
  if (RoleArn === undefined) return NEED_A_ROLE.includes(type) ? `RoleArn is required for target ${Arn}.` : undefined
  // A bus's policy may name a role, so a rule must not pass for another account's.
  return BUSES.includes(type) && parseArn(RoleArn).account !== owner.account
    ? notValid('RoleArn', "The role for an event bus must be in the rule's account.")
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

const validateDeadLetterQueue = ({ DeadLetterConfig }: RuleTarget, rule: RuleArns): string | undefined => {
  if (DeadLetterConfig?.Arn === undefined) return undefined
  const { service, region, resource } = parseArn(DeadLetterConfig.Arn)
  if (service !== 'sqs') return `${service} is not supported as a dead letter resource.`
  if (resource.endsWith('.fifo')) return 'SQS FIFO is not supported by Dead Letter Queues.'
  return region === parseArn(rule.arn).region
    ? undefined
    : notValid(DeadLetterConfig.Arn, "A dead-letter queue must be in the rule's region.")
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
