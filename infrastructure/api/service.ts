import * as E from 'fp-ts/lib/Either.js'
import { startOf } from '../../domain/support/excerpt.js'
import { readOnlyRefusal } from '../../domain/policy/access-keys.js'
import { RateLimits } from '../../domain/support/rate-limit.js'
import type { Caller } from '../../domain/event-sourcing/recorded.js'
import { refuse, withReason, type Result } from '../../domain/event-sourcing/refusal.js'
import type { Context } from '../runtime/context.js'
import { unknownOperation, type Api } from './apis.js'
import type { Call, Operation } from './operation.js'
import { allOperations, type OperationParts } from './operations/all.js'
import { createRefusalLog } from './refusal-log.js'

/**
 * A lenient call is answered as on AWS. A strict one is refused if it has an unknown member, and is told a refusal's
 * `reason`.
 */
export type Handling = 'lenient' | 'strict'

/** Answers any operation of any API. It never rejects: a fault of ours is an `Internal` refusal. */
export type Service = (
  api: Api,
  name: string,
  input: unknown,
  caller: Caller,
  handling?: Handling,
  expected?: Call['expected'],
) => Promise<Result<object>>

const IS_READ = /^(Describe|Get|List|Test)/
const RESOURCE_MEMBERS = ['SubscriberArn', 'EventSourceArn', 'ResourceArn', 'Arn', 'Name', 'EventBusArn']
const RESOURCE_LENGTH_MAX = 1024

/** Returns the first of those members that is text. The request was refused, so it may have any shape. */
const firstText = (input: unknown, members: readonly string[]): string | undefined => {
  const text = members
    .map((member) => (input as Record<string, unknown> | null)?.[member])
    .find((value) => typeof value === 'string')
  return text && startOf(text, RESOURCE_LENGTH_MAX)
}

const subjectOf = ({ resourceIn }: Operation, { cause, caller }: Call, input: unknown) => ({
  resource: resourceIn
    ? startOf(
        resourceIn((member) => firstText(input, [member]), caller, input),
        RESOURCE_LENGTH_MAX,
      )
    : firstText(input, RESOURCE_MEMBERS),
  busArn: cause === 'CreateSubscriber' ? firstText(input, ['EventBusArn']) : undefined,
})

const entriesIn = (operation: string, input: unknown): number | undefined => {
  if (operation !== 'PutEvents' && operation !== 'PutRawEvents') return undefined
  const { Entries } = (input ?? {}) as { Entries?: unknown }
  return Array.isArray(Entries) ? Entries.length : 0
}

export const createService = (context: Context, parts: OperationParts) => {
  const logRefusal = createRefusalLog(context)
  const { v2, classic, pipes } = allOperations(context, parts, logRefusal)
  const apis = {
    v2: new Map(Object.entries(v2)),
    classic: new Map(Object.entries(classic)),
    pipes: new Map(Object.entries(pipes)),
  }
  const limits = new RateLimits()
  const { subscriberChangesPerSecond } = context.settings.quotas
  context.onRecordedElsewhere(({ event, caller }) => {
    if (caller && (event.type === 'SubscriberCreated' || event.type === 'SubscriberDeleted'))
      limits.count(`${caller.account}/${caller.region}`, subscriberChangesPerSecond, 1, context.clock.nowMs())
  })

  const run = async (operation: Operation, input: unknown, call: Call): Promise<Result<object>> => {
    const { account, region, requestId, readOnly } = call.caller
    if (readOnly && !IS_READ.test(call.cause)) return readOnlyRefusal(call.caller, call.cause)
    const isBudgeted = call.cause === 'CreateSubscriber' || call.cause === 'DeleteSubscriber'
    const perSecond = isBudgeted ? subscriberChangesPerSecond : undefined
    try {
      await context.catchUp()
      const [home, nowMs] = [`${account}/${region}`, context.clock.nowMs()]
      if (!limits.admit(home, perSecond, 1, nowMs))
        return refuse('Throttling', `Rate exceeded: ${perSecond} subscribers may be created or deleted in a second`)
      const result = await operation.run(input, call)
      if (isBudgeted && E.isLeft(result)) limits.refund(home, 1, nowMs)
      return result
    } catch (err) {
      context.log.error({ err, operation: call.cause, requestId }, 'A call failed')
      return refuse('Internal', `The call failed inside ledgerbus. Its log has the cause, under request ${requestId}.`)
    }
  }

  const service: Service = async (api, name, input, caller, handling = 'lenient', expected) => {
    const operation = apis[api].get(name)
    if (!operation) return unknownOperation(api, name)
    // This refusal is not recorded, because the name of an unknown member may be part of a payload.
    const checked = handling === 'strict' && operation.checkMembers(input)
    if (checked && E.isLeft(checked)) return checked
    const call = { cause: name, caller, expected }
    const result = await run(operation, input, call)
    if (E.isRight(result)) return result
    const explained = withReason(result.left)
    if (!IS_READ.test(name))
      await logRefusal(call, { ...explained, ...subjectOf(operation, call, input) }, entriesIn(name, input))
    return handling === 'strict' ? E.left(explained) : result
  }
  return { service, operations: [...new Set(Object.values(apis).flatMap((api) => [...api.keys()]))] }
}
