// Turns the steps of a generated history into calls on an SDK client and its test bus.
import { Unanswerable } from '../../queries/inspector.js'
import type { TestBus } from '../bus/test-bus.js'
import { ROLE_ARN } from '../given/defaults.js'
import type { HistoryEvent, HistoryStep } from './history.js'

type Operation =
  'createSubscriber' | 'updateSubscriber' | 'deleteSubscriber' | 'revokeResource' | 'putRawEvents' | 'updateEventBus'

export interface Stage {
  readonly bus: Pick<TestBus, 'clock' | 'script' | 'restart' | 'redrive'>
  /** An `EventBridgeV2` client of that bus. */
  readonly client: Record<Operation, (request: never) => Promise<object>>
  readonly EventBusArn: string
  /** An API destination. */
  readonly TargetArn: string
}

export interface PlayedCall<Name extends string = Operation> {
  readonly operation: Name
  readonly request: object
  readonly response?: { readonly SubscriberArn?: string }
  /** The name of the exception, if it was refused. */
  readonly error?: string
}

const isRefusal = (error: unknown): error is Error => (error as { $fault?: string }).$fault === 'client'

export const callOn = <Name extends string>(
  client: Record<Name, (request: never) => Promise<object>>,
  operation: Name,
  request: object,
): Promise<PlayedCall<Name>> =>
  client[operation](request as never).then(
    (response) => ({ operation, request, response }),
    (error: unknown) => {
      if (!isRefusal(error)) throw error
      return { operation, request, error: error.name }
    },
  )

/** Plays a step that makes no call. */
export const playSurroundings = async (
  bus: Stage['bus'],
  targetArns: readonly string[],
  step: Extract<HistoryStep, { type: 'answer' | 'wait' | 'restart' }>,
): Promise<never[]> => {
  if (step.type === 'wait') await bus.clock.advance(step.spanMs)
  else if (step.type === 'restart') await bus.restart({ downMs: step.downMs })
  else for (const arn of targetArns) bus.script(arn, { status: step.status, retryAfter: step.retryAfterSeconds })
  return []
}

const entryOf = ({ data, metadata, groupId, deduplicationId }: HistoryEvent) => ({
  Data: Buffer.from(JSON.stringify(data)),
  Metadata: metadata,
  SystemMetadata: { ContentType: 'application/json', EventGroupId: groupId, DeduplicationId: deduplicationId },
})

/** Creates a player, whose `play` resolves with a step's API calls. A refusal is an outcome; other errors throw. */
export const createPlayer = (stage: Stage) => {
  const { bus, EventBusArn, TargetArn } = stage
  const subscriberArns: string[] = []
  const arnAt = (index: number) => subscriberArns[index % subscriberArns.length] ?? ''
  const ago = (spanMs: number) => new Date(bus.clock.nowMs() - spanMs)
  let churned = 0

  const call = (operation: Operation, request: object) => callOn(stage.client, operation, request)

  const create = async ({ request, replay }: Extract<HistoryStep, { type: 'create' }>) => {
    const { startAgoMs, endAgoMs } = replay ?? {}
    const PointInTimeConfiguration = {
      ...(startAgoMs === undefined
        ? { PointType: 'HORIZON' }
        : { PointType: 'TIMESTAMP', StartingPoint: ago(startAgoMs) }),
      ...(endAgoMs !== undefined && { EndPoint: ago(endAgoMs) }),
    }
    const created = await call('createSubscriber', {
      ...(replay && { StartingPosition: 'POINT_IN_TIME', PointInTimeConfiguration }),
      ...request,
      EventBusArn,
      InvokeConfiguration: { TargetArn, RoleArn: ROLE_ARN, ...request.InvokeConfiguration },
    })
    if (created.response?.SubscriberArn) subscriberArns.push(created.response.SubscriberArn)
    return created
  }

  const churn = async (SubscriberArn: string, changes: number) => {
    const calls: PlayedCall[] = []
    while (calls.length < changes && calls.at(-1)?.error === undefined) {
      const Filters = [{ Scope: 'DATA', Pattern: JSON.stringify({ kind: ['a', `churn ${churned++}`] }) }]
      calls.push(await call('updateSubscriber', { SubscriberArn, FilterConfiguration: { Filters } }))
    }
    return calls
  }

  const play = async (step: HistoryStep): Promise<PlayedCall[]> => {
    switch (step.type) {
      case 'create':
        return [await create(step)]
      case 'update':
        return [await call('updateSubscriber', { SubscriberArn: arnAt(step.subscriber), ...step.request })]
      case 'churn':
        return churn(arnAt(step.subscriber), step.changes)
      case 'revoke':
        return [await call('revokeResource', { Arn: arnAt(step.subscriber) })]
      case 'delete':
        return [await call('deleteSubscriber', { SubscriberArn: arnAt(step.subscriber) })]
      case 'publish':
        return [await call('putRawEvents', { EventBusArn, Entries: step.events.map(entryOf) })]
      case 'retain':
        return [
          await call('updateEventBus', { EventBusArn, StorageConfiguration: { RetentionPeriodInDays: step.days } }),
        ]
      case 'redrive':
        await bus.redrive({ subscriber: arnAt(step.subscriber) }).catch((error: unknown) => {
          if (!(error instanceof Unanswerable && error.code === 'InvalidState')) throw error
        })
        return []
      default:
        return playSurroundings(bus, [TargetArn], step)
    }
  }

  return { play, subscriberArns: subscriberArns as readonly string[] }
}
