// A subscriber has one target, whose type follows from its ARN alone. Whether it exists shows only at delivery.
import * as E from 'fp-ts/lib/Either.js'
import { parseArn, REGION, type Arn } from '../aws/arn.js'
import { refuse, type Result } from '../event-sourcing/refusal.js'
import type { ParameterBlockName } from './parameter-blocks.js'
import { actionProblem } from './universal.js'

interface TargetRules {
  readonly service: string
  /** The ARN's resource part. Brackets enclose what may be left out. */
  readonly form: string
  readonly block?: ParameterBlockName
  readonly batchSize: { readonly max: number; readonly default: number }
  /** May be in another account or region. */
  readonly anywhere?: true
  /** Takes no transformer but RAW. */
  readonly rawOnly?: true
}

const upTo = (max: number, usual = max) => ({ max, default: usual })

// prettier-ignore
const TARGETS = {
  'sqs':             { service: 'sqs',         form: '{name}',                           batchSize: upTo(10),      block: 'SqsParameters' },
  'sns':             { service: 'sns',         form: '{name}',                           batchSize: upTo(10),      block: 'SnsParameters' },
  'lambda':          { service: 'lambda',      form: 'function:{name}[:{qualifier}]',    batchSize: upTo(100, 10), block: 'LambdaParameters' },
  'step-functions':  { service: 'states',      form: 'stateMachine:{name}[:{version}]',  batchSize: upTo(100, 10), block: 'StepFunctionsParameters' },
  'kinesis':         { service: 'kinesis',     form: 'stream/{name}',                    batchSize: upTo(500),     block: 'KinesisParameters' },
  'firehose':        { service: 'firehose',    form: 'deliverystream/{name}',            batchSize: upTo(500) },
  'msk':             { service: 'kafka',       form: 'cluster/{name}/{id}',              batchSize: upTo(500, 10), block: 'MskParameters' },
  'api-gateway':     { service: 'execute-api', form: '{api}/{stage}/{method}[/{path}]',  batchSize: upTo(1),       block: 'HttpParameters' },
  'api-destination': { service: 'events',      form: 'api-destination/{name}/{id}',      batchSize: upTo(1),       block: 'HttpParameters' },
  'custom-bus':      { service: 'events',      form: 'event-busv2/{name}/{id}',          batchSize: upTo(100),     block: 'EventBusV2Parameters', anywhere: true },
  'classic-bus':     { service: 'events',      form: 'event-bus/{name}',                 batchSize: upTo(10),      anywhere: true, rawOnly: true },
  'universal':       { service: 'events',      form: 'aws-sdk:{service}:{action}',       batchSize: upTo(500, 1),  block: 'UniversalTargetParameters', rawOnly: true },
} as const satisfies Record<string, TargetRules>

export type TargetType = keyof typeof TARGETS

export interface Target extends TargetRules {
  readonly type: TargetType
  readonly arn: string
}

const firstWord = (resource: string): string | undefined => resource.split(/[:/]/, 1)[0]

export const targetTypeOf = (arn: string): TargetType | undefined => {
  const { service, resource } = parseArn(arn)
  return (Object.keys(TARGETS) as TargetType[]).find((type) => {
    const { service: expected, form } = TARGETS[type]
    return service === expected && (form.startsWith('{') || firstWord(form) === firstWord(resource))
  })
}

export const targetOf = (arn: string): Result<Target> => {
  const type = targetTypeOf(arn)
  return type === undefined
    ? refuse('InvalidInput', 'InvokeConfiguration.TargetArn: TargetArn is not a supported subscriber target')
    : E.right({ ...TARGETS[type], type, arn })
}

/** Why the subscriber with this ARN, on that bus, cannot have the target. */
export const targetProblem = (target: Target, subscriberArn: string, busArn: string): string | undefined => {
  if (target.arn === busArn) return "InvokeConfiguration.TargetArn must not reference the subscriber's own event bus"
  const arn = parseArn(target.arn)
  return formProblem(target, arn) ?? placeProblem(target, arn, parseArn(subscriberArn))
}

/** A placeholder stands for one element, except that a path is all the rest. */
const patternOf = (form: string): RegExp => {
  const optionalParts = form.replace('[', '(').replace(']', ')?')
  return new RegExp(`^${optionalParts.replace('{path}', '.*').replace(/\{\w+\}/g, '[^:/]+')}$`)
}

const formProblem = ({ type, form }: Target, { resource }: Arn): string | undefined => {
  if (!patternOf(form).test(resource))
    return `InvokeConfiguration.TargetArn: TargetArn resource must be of the form ${form}`
  return type === 'universal' ? actionProblem(resource) : undefined
}

const ANY_HOME = new RegExp(`^${REGION}:[0-9]{12}$`)

const placeProblem = (target: Target, arn: Arn, home: Arn): string | undefined => {
  if (arn.partition !== home.partition) return `TargetArn must be in partition ${home.partition}`
  if (target.type === 'universal')
    return arn.region || arn.account ? 'TargetArn of a universal target must have no region or account' : undefined
  if (target.anywhere)
    return ANY_HOME.test(`${arn.region}:${arn.account}`) ? undefined : 'TargetArn must have a region and an account'
  if (arn.account !== home.account)
    return `Target resource account (${arn.account}) must match the subscriber account (${home.account})`
  return arn.region === home.region ? undefined : `TargetArn must be in region ${home.region}`
}
