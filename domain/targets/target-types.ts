// The table of target types. A target's type follows from its ARN alone, and only a delivery shows whether it exists.
import * as E from 'fp-ts/lib/Either.js'
import { parseArn, REGION, type Arn } from '../aws/arn.js'
import { refuse, type Result } from '../event-sourcing/refusal.js'
import type { ParameterBlockName } from './parameter-blocks.js'
import { validateAction } from './universal.js'

interface TargetRow {
  /** The service part of the ARN. */
  readonly service: string
  /** The resource part of the ARN. Brackets enclose what may be left out. */
  readonly form: string
  /** The one block of parameters that the target accepts. */
  readonly block?: ParameterBlockName
  /** The API operation that carries a batch. */
  readonly operation: string
  /** How the RAW transformer sends binary data: as bytes, as Base64, or as a JSON string of the Base64. */
  readonly binary: 'bytes' | 'base64' | 'json'
  readonly batchSize: { readonly max: number; readonly default: number }
  readonly batchBytesMax: number
  /** The target takes a batch as one JSON document, with one set of parameters whose `$events` is a list. */
  readonly takesWholeBatch?: true
  /** That document is a JSON list of the payloads, unless the subscriber's batch size is 1. */
  readonly takesJsonList?: true
  /** The target may be in another account or region. */
  readonly anywhere?: true
  /** The target accepts only the RAW transformer. */
  readonly rawOnly?: true
  /** Only rules and pipes can have the target. */
  readonly notForSubscribers?: true
}

const batch = (max: number, { usual = max, kibibytes = 256 } = {}) => ({
  batchSize: { max, default: usual },
  batchBytesMax: kibibytes * 1024,
})

// prettier-ignore
const TARGETS = {
  'sqs':             { service: 'sqs',         form: '{name}',                          block: 'SqsParameters',
                       operation: 'SendMessageBatch', binary: 'base64', ...batch(10) },
  'sns':             { service: 'sns',         form: '{name}',                          block: 'SnsParameters',
                       operation: 'PublishBatch',     binary: 'base64', ...batch(10) },
  'lambda':          { service: 'lambda',      form: 'function:{name}[:{qualifier}]',   block: 'LambdaParameters',
                       operation: 'Invoke',           binary: 'json',   ...batch(100, { usual: 10 }), takesWholeBatch: true, takesJsonList: true },
  'step-functions':  { service: 'states',      form: 'stateMachine:{name}[:{version}]', block: 'StepFunctionsParameters',
                       operation: 'StartExecution',   binary: 'json',   ...batch(100, { usual: 10 }), takesWholeBatch: true, takesJsonList: true },
  'kinesis':         { service: 'kinesis',     form: 'stream/{name}',                   block: 'KinesisParameters',
                       operation: 'PutRecords',       binary: 'bytes',  ...batch(500, { kibibytes: 4096 }) },
  'firehose':        { service: 'firehose',    form: 'deliverystream/{name}',
                       operation: 'PutRecordBatch',   binary: 'bytes',  ...batch(500, { kibibytes: 4096 }) },
  'msk':             { service: 'kafka',       form: 'cluster/{name}/{id}',             block: 'MskParameters',
                       operation: 'Produce',          binary: 'bytes',  ...batch(500, { usual: 10 }) },
  'api-gateway':     { service: 'execute-api', form: '{api}/{stage}/{method}[/{path}]', block: 'HttpParameters',
                       operation: 'Invoke',           binary: 'bytes',  ...batch(1) },
  'api-destination': { service: 'events',      form: 'api-destination/{name}/{id}',     block: 'HttpParameters',
                       operation: 'Invoke',           binary: 'json',   ...batch(1) },
  'custom-bus':      { service: 'events',      form: 'event-busv2/{name}/{id}',         block: 'EventBusV2Parameters',
                       operation: 'PutRawEvents',     binary: 'bytes',  ...batch(100), anywhere: true },
  'classic-bus':     { service: 'events',      form: 'event-bus/{name}',
                       operation: 'PutEvents',        binary: 'json',   ...batch(10), anywhere: true, rawOnly: true },
  'universal':       { service: 'events',      form: 'aws-sdk:{service}:{action}',      block: 'UniversalTargetParameters',
                       operation: 'Call',             binary: 'json',   ...batch(500, { usual: 1 }), takesWholeBatch: true, rawOnly: true },
  'logs':            { service: 'logs',        form: 'log-group:{path}',
                       operation: 'PutLogEvents',     binary: 'base64', ...batch(10_000), notForSubscribers: true },
  'archive':         { service: 'events',      form: 'archive/{name}',
                       operation: 'Archive',          binary: 'bytes',  ...batch(500, { kibibytes: 1024 }), notForSubscribers: true },
} as const satisfies Record<string, TargetRow>

/** Stands for every other service that AWS has targets in, such as ECS and Batch. Only a route reaches these. */
const OTHER: TargetRow = { service: '', form: '{path}', operation: 'Call', binary: 'json', ...batch(1) }

export type TargetType = keyof typeof TARGETS | 'other'

/** The services that have targets, named as in their ARNs. */
export const TARGET_SERVICES = [...new Set(Object.values(TARGETS).map(({ service }) => service))]

/** What may be configured for one type of target, and how it takes bus events. */
export interface TargetCapabilities extends TargetRow {
  readonly type: TargetType
}

/** One target, with the capabilities of its type. */
export interface Target extends TargetCapabilities {
  readonly arn: string
}

const firstWord = (resource: string): string | undefined => resource.split(/[:/]/, 1)[0]

export const targetTypeOf = (arn: string): keyof typeof TARGETS | undefined => {
  const { service, resource } = parseArn(arn)
  return (Object.keys(TARGETS) as (keyof typeof TARGETS)[]).find((type) => {
    const { service: expected, form } = TARGETS[type]
    return service === expected && (form.startsWith('{') || firstWord(form) === firstWord(resource))
  })
}

/** Looks up a target's row. A rule, a pipe or an import from AWS may name a type that has none of its own. */
export const capabilitiesOf = (targetArn: string): TargetCapabilities => {
  const type = targetTypeOf(targetArn)
  return type ? { type, ...TARGETS[type] } : { type: 'other', ...OTHER }
}

/** Looks up a subscriber's target, and refuses any other type. `path` names the request's member that holds the ARN. */
export const targetOf = (arn: string, path = 'TargetArn'): Result<Target> => {
  const capabilities = capabilitiesOf(arn)
  return capabilities.type === 'other' || capabilities.notForSubscribers
    ? refuse('InvalidInput', `${path}: TargetArn is not a supported subscriber target`)
    : E.right({ ...capabilities, arn })
}

/** Returns why a subscription cannot have the target, or `undefined` if it can. `path` is as for `targetOf`. */
export const validateTarget = (
  target: Target,
  subscription: { readonly arn: string; readonly busArn: string },
  path: string,
): string | undefined => {
  if (target.arn === subscription.busArn) return `${path} must not reference the subscriber's own event bus`
  const arn = parseArn(target.arn)
  return validateForm(target, arn, path) ?? validateLocation(target, arn, parseArn(subscription.arn))
}

/** Compiles a `form`. Each placeholder matches one element of the ARN, except `{path}`, which matches all the rest. */
const patternOf = (form: string): RegExp => {
  const optionalParts = form.replace('[', '(').replace(']', ')?')
  return new RegExp(`^${optionalParts.replace('{path}', '.*').replace(/\{\w+\}/g, '[^:/]+')}$`)
}

const validateForm = ({ type, form }: Target, { resource }: Arn, path: string): string | undefined => {
  if (!patternOf(form).test(resource)) return `${path}: TargetArn resource must be of the form ${form}`
  return type === 'universal' ? validateAction(resource) : undefined
}

export const REGION_AND_ACCOUNT = new RegExp(`^${REGION}:[0-9]{12}$`)

const validateLocation = (target: Target, arn: Arn, owner: Arn): string | undefined => {
  if (arn.partition !== owner.partition) return `TargetArn must be in partition ${owner.partition}`
  if (target.type === 'universal')
    return arn.region || arn.account ? 'TargetArn of a universal target must have no region or account' : undefined
  if (target.anywhere)
    return REGION_AND_ACCOUNT.test(`${arn.region}:${arn.account}`)
      ? undefined
      : 'TargetArn must have a region and an account'
  if (arn.account !== owner.account)
    return `Target resource account (${arn.account}) must match the subscriber account (${owner.account})`
  return arn.region === owner.region ? undefined : `TargetArn must be in region ${owner.region}`
}
