// Generates and plays whole histories of the default bus, whose rules share some API destinations. As in a history of
// subscribers, there are few values so that steps interact, and any step can follow any other.
import fc from 'fast-check'
import type { PutRuleRequest } from '../../../domain/aggregates/rule/requests.js'
import type { RuleTarget } from '../../../domain/aggregates/rule/target-requests.js'
import { HOUR_MS, MINUTE_MS, SECOND_MS } from '../../../domain/support/time.js'
import { Unanswerable } from '../../queries/inspector.js'
import type { TestBus } from '../bus/test-bus.js'
import { arnOf, ROLE_ARN } from '../given/defaults.js'
import { seldom, type HistoryOptions, type HistoryStep } from './history.js'
import { nonEmpty } from './patterns.js'
import { callOn, playSurroundings, type PlayedCall } from './play.js'
import { all, merged, some } from './requests.js'

/** `destination` is an index, which wraps, into the stage's `TargetArns`. */
type HistoryTarget = Omit<RuleTarget, 'Arn'> & { readonly destination: number }

export type RuleHistoryStep =
  | { readonly type: 'put-rule'; readonly request: PutRuleRequest }
  | { readonly type: 'put-targets'; readonly rule: string; readonly targets: readonly HistoryTarget[] }
  | { readonly type: 'remove-targets'; readonly rule: string; readonly ids: readonly string[] }
  | { readonly type: 'enable' | 'disable' | 'delete' | 'redrive'; readonly rule: string }
  | { readonly type: 'publish'; readonly details: readonly { readonly kind: string; readonly note: string }[] }
  | Extract<HistoryStep, { type: 'answer' | 'wait' | 'restart' }>

const rule = fc.constantFrom('a', 'a', 'b')
const id = fc.constantFrom(...'xxxyyzuvw')

const EventPattern = fc.constantFrom('{"source":["shop"]}', '{"detail":{"kind":["a"]}}', '{"detail":{"kind":["b"]}}')
const ScheduleExpression = fc.constantFrom('rate(25 minutes)', 'rate(1 hour)', 'cron(0 * * * ? *)')

const definition = merged(
  fc.oneof(
    { withCrossShrink: true },
    { weight: 4, arbitrary: all({ EventPattern }) },
    { weight: 1, arbitrary: all({ ScheduleExpression }) },
    { weight: 1, arbitrary: all({ EventPattern, ScheduleExpression }) },
  ),
  some({ State: fc.constantFrom('ENABLED', 'ENABLED', 'DISABLED'), Description: fc.constantFrom('one', 'two') }),
)

const templated = (InputTemplate: string) => ({
  InputTransformer: { InputPathsMap: { note: '$.detail.note' }, InputTemplate },
})

const target = merged(
  merged(
    all({ Id: id, destination: fc.constantFrom(0, 0, 0, 1) }),
    fc.constantFrom<object>(
      {},
      { Input: '{"fixed":true}' },
      { InputPath: '$.detail' },
      templated('{"note":<note>}'),
      templated('"It is <note>"'),
    ),
  ),
  some({
    RetryPolicy: some({
      MaximumRetryAttempts: fc.constantFrom(0, 1, 3),
      MaximumEventAgeInSeconds: fc.constantFrom(60, 3600),
    }),
    DeadLetterConfig: fc.constantFrom({ Arn: arnOf('sqs', 'dead') }, { Arn: arnOf('sqs', 'buried') }),
  }),
)

const detail = all({ kind: fc.constantFrom('a', 'b'), note: fc.constantFrom('fine', 'fine', 'a "quote') })

const RULE_MISTAKES = [{ EventPattern: '', ScheduleExpression: '' }, { ScheduleExpression: 'rate(1 minutes)' }]
const TARGET_MISTAKES = [{ Input: '{}', InputPath: '$' }, { RetryPolicy: { MaximumRetryAttempts: 186 } }]

const step = (type: RuleHistoryStep['type'], weight: number, members: fc.Arbitrary<object>) => ({
  type,
  weight,
  arbitrary: members.map((each) => ({ type, ...each }) as RuleHistoryStep),
})

const STEPS = [
  step('publish', 10, all({ details: nonEmpty(detail, 3) })),
  step('wait', 7, all({ spanMs: fc.constantFrom(SECOND_MS, 15 * MINUTE_MS, 20 * MINUTE_MS, HOUR_MS) })),
  step('put-rule', 5, all({ request: merged(merged(all({ Name: rule }), definition), seldom(RULE_MISTAKES)) })),
  step('put-targets', 7, all({ rule, targets: nonEmpty(merged(target, seldom(TARGET_MISTAKES)), 3) })),
  step('remove-targets', 3, all({ rule, ids: fc.constantFrom(['x'], ['y', 'z'], [...'xyzuvw']) })),
  step(
    'answer',
    5,
    fc.constantFrom<object>(
      { status: 503 },
      { status: 200 },
      { status: 429, retryAfterSeconds: 1800 },
      { status: 400 },
      { status: 500, retryAfterSeconds: -1 },
    ),
  ),
  step('disable', 2, all({ rule })),
  step('enable', 2, all({ rule })),
  step('delete', 2, all({ rule })),
  step('redrive', 2, all({ rule })),
  step('restart', 2, all({ downMs: fc.constantFrom(0, MINUTE_MS, 3 * HOUR_MS) })),
]

/** A rule and a target are put, and then anything happens. Some requests are invalid, or come at the wrong time. */
export const ruleHistory = ({ maxSteps = 40, without = [] }: HistoryOptions<RuleHistoryStep> = {}): fc.Arbitrary<
  RuleHistoryStep[]
> => {
  const name = fc.constant('a')
  const opening = fc.tuple(
    step('put-rule', 1, all({ request: merged(all({ Name: name }), definition) })).arbitrary,
    step('put-targets', 1, all({ rule: name, targets: fc.tuple(target) })).arbitrary,
  )
  const next = fc.oneof(...STEPS.filter(({ type }) => !without.includes(type)))
  return fc
    .tuple(opening, fc.array(next, { maxLength: Math.max(0, maxSteps - 2), size: 'max' }))
    .map(([first, rest]) => [...first, ...rest].slice(0, maxSteps))
}

type Operation = 'putRule' | 'putTargets' | 'removeTargets' | 'enableRule' | 'disableRule' | 'deleteRule' | 'putEvents'

export interface RuleStage {
  readonly bus: Pick<TestBus, 'clock' | 'script' | 'restart' | 'redrive'>
  /** An `EventBridge` client of that bus. */
  readonly client: Record<Operation, (request: never) => Promise<object>>
  /** One API destination or more. */
  readonly TargetArns: readonly string[]
}

/** Creates a player, whose `play` resolves with a step's API calls. A refusal is an outcome; other errors throw. */
export const createRulePlayer = ({ bus, client, TargetArns }: RuleStage) => {
  const call = async (operation: Operation, request: object) => [await callOn(client, operation, request)]

  const play = async (step: RuleHistoryStep): Promise<PlayedCall<Operation>[]> => {
    switch (step.type) {
      case 'put-rule':
        return call('putRule', step.request)
      case 'put-targets': {
        const Targets = step.targets.map(({ destination, ...members }) => ({
          Arn: TargetArns[destination % TargetArns.length],
          RoleArn: ROLE_ARN,
          ...members,
        }))
        return call('putTargets', { Rule: step.rule, Targets })
      }
      case 'remove-targets':
        return call('removeTargets', { Rule: step.rule, Ids: step.ids })
      case 'enable':
      case 'disable':
      case 'delete':
        return call(`${step.type}Rule`, { Name: step.rule })
      case 'publish': {
        const envelope = { Source: 'shop', DetailType: 'Order' }
        return call('putEvents', {
          Entries: step.details.map((each) => ({ ...envelope, Detail: JSON.stringify(each) })),
        })
      }
      case 'redrive':
        await bus.redrive({ subscriber: `default/${step.rule}` }).catch((error: unknown) => {
          if (!(error instanceof Unanswerable && ['InvalidState', 'ResourceNotFound'].includes(error.code))) throw error
        })
        return []
      default:
        return playSurroundings(bus, TargetArns, step)
    }
  }

  return { play }
}
