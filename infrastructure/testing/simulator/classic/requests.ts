// The classic API's requests for a story's steps.
import type { RuleTarget } from '../../../../domain/aggregates/rule/target-requests.js'
import { targetTypeOf } from '../../../../domain/targets/target-types.js'
import { DEAD_LETTER_QUEUE, RoleArn } from '../requests.js'
import type { EventSpec, Kind, Stage } from '../story.js'
import { arnOf } from '../targets.js'
import type { ClassicBusName, InputStyle, PutRule, PutTarget } from './story.js'

export const LOG_GROUP = arnOf('logs', 'log-group:all')

export const busArnOf = (bus: ClassicBusName): string => arnOf('events', `event-bus/${bus}`)

export const ruleArnOf = (bus: ClassicBusName, rule: string): string =>
  arnOf('events', bus === 'default' ? `rule/${rule}` : `rule/${bus}/${rule}`)

export const patternFor = (only: Kind | undefined): string =>
  JSON.stringify(only ? { detail: { kind: [only] } } : { source: [{ wildcard: 'sh*' }] })

export const scheduleOf = ({ everyMinutes, cron }: PutRule, bus: ClassicBusName): string | undefined => {
  if (everyMinutes === undefined || bus !== 'default') return undefined
  if (cron && everyMinutes <= 60) return `cron(${everyMinutes === 60 ? 0 : `0/${everyMinutes}`} * * * ? *)`
  return `rate(${everyMinutes} ${everyMinutes === 1 ? 'minute' : 'minutes'})`
}

export const ruleOf = (step: PutRule, bus: ClassicBusName) => {
  const ScheduleExpression = scheduleOf(step, bus)
  return {
    ScheduleExpression,
    EventPattern: ScheduleExpression && step.scheduleOnly ? undefined : patternFor(step.only),
    State: step.disabled ? 'DISABLED' : undefined,
  }
}

const InputPathsMap = { n: '$.detail.n', note: '$.detail.note' }

/** The mark tells one version's bodies from another's. */
const inputOf = (style: InputStyle, mark: number): Partial<RuleTarget> => {
  const inputs = {
    constant: { Input: `{"mark":${mark}}` },
    path: { InputPath: '$.detail' },
    template: { InputTransformer: { InputPathsMap, InputTemplate: `{"n":<n>,"note":"<note>","mark":${mark}}` } },
    // A text template escapes nothing.
    faulty: { InputTransformer: { InputPathsMap, InputTemplate: `"<n>: <note>, mark ${mark}"` } },
  }
  return inputs[style]
}

/** A scheduled event has no `kind`, so these paths are missing in it. */
const parametersOf = ({ target, dynamic }: PutTarget, arn: string, stage: Stage, mark: number): Partial<RuleTarget> => {
  const type = targetTypeOf(arn)
  const kind = '$.detail.kind'
  if (type === 'kinesis' && dynamic) return { KinesisParameters: { PartitionKeyPath: kind } }
  if (type === 'sqs' && dynamic) return { SqsParameters: { MessageGroupId: kind } }
  if (type !== 'api-destination' && type !== 'api-gateway') return {}
  const hasWildcard = type === 'api-gateway' || (target === 'hook' && stage.hookHasWildcard)
  const HttpParameters = {
    ...(hasWildcard && { PathParameterValues: [dynamic ? kind : 'all'] }),
    ...(dynamic && {
      HeaderParameters: { 'x-tier': `mark ${mark}`, 'x-kind': kind, 'X-Shared': kind },
      QueryStringParameters: { tier: `mark ${mark}`, kind },
    }),
  }
  return { HttpParameters }
}

export const targetOf = (step: PutTarget, Arn: string, stage: Stage, mark: number): RuleTarget => ({
  Id: step.id,
  Arn,
  RoleArn,
  RetryPolicy: { MaximumRetryAttempts: step.policy.retries, MaximumEventAgeInSeconds: step.policy.ageSeconds },
  ...(step.input && !targetTypeOf(Arn)?.endsWith('-bus') && inputOf(step.input, mark)),
  ...parametersOf(step, Arn, stage, mark),
  ...(step.deadLetters && { DeadLetterConfig: { Arn: DEAD_LETTER_QUEUE } }),
})

export const entryOf = ({ kind, bad }: EventSpec, n: number) => ({
  Source: 'shop',
  DetailType: kind,
  Detail: JSON.stringify({ n: bad ? -n : n, kind, note: kind === 'refund' ? 'a 12" record' : 'a book' }),
})
