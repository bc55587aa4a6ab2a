// What an update may record. The ledger lists the members that a caller supplied, though not their values.
import * as E from 'fp-ts/lib/Either.js'
import { memberPaths } from '../../../domain/aws/members.js'
import { isIn } from '../../../domain/catalogue.js'
import { sameJson } from '../../../domain/support/json/canonical.js'
import type { CallRefused } from '../../../domain/server/events.js'
import type { Subscriber } from '../../../domain/aggregates/subscriber/state.js'
import { targetOf } from '../../../domain/targets/target-types.js'
import { onSubscriberCall, type SubscriberCall } from '../model/owners.js'
import { law, named, type RecordRef } from '../law.js'

/** Maps each member of a request to what a subscriber stores of it. */
const BLOCKS: Readonly<Record<string, (subscriber: Subscriber) => unknown>> = {
  Description: ({ description }) => description,
  State: ({ state }) => state,
  FilterConfiguration: ({ filters }) => (filters.length > 0 ? { Filters: filters } : {}),
  InvokeConfiguration: ({ roleArn, parameters }) => ({ RoleArn: roleArn, ...parameters }),
  Transformer: ({ transformer }) => transformer,
  RetryPolicy: ({ retryPolicy }) => retryPolicy,
  BatchConfiguration: ({ batching }) => batching,
  OnFailureConfiguration: ({ onFailureArn }) => ({ Arn: onFailureArn }),
  LogConfiguration: ({ logging }) => logging,
}

const defaultsOf = ({ targetArn }: Subscriber): Readonly<Record<string, unknown>> => {
  const target = targetOf(targetArn)
  return {
    'Transformer.Type': 'RAW',
    'RetryPolicy.MaxRetryAttempts': 5,
    'RetryPolicy.MaxEventAgeInSeconds': 300,
    'RetryPolicy.RetryStrategy': 'ALL',
    'BatchConfiguration.MaxBatchSize': E.isRight(target) ? target.right.batchSize.default : undefined,
    'BatchConfiguration.MaxBatchWindowInSeconds': 0,
  }
}

/** There is only one language, so it is not stored. */
const UNSTORED = 'FilterConfiguration.Language'

const suppliedIn = ({ events: [first] }: SubscriberCall, block: string): string[] =>
  first?.type === 'SubscriberUpdateAccepted' ? first.supplied.filter((path) => path.split('.')[0] === block) : []

export const omittedIsKept = law({
  name: 'omitted-is-kept',
  statement: 'A member that an update of a subscriber omits keeps its value.',
  watch: () => ({
    called: onSubscriberCall((call) => {
      const { before, after: subscriber } = call
      for (const [block, stored] of Object.entries(BLOCKS))
        if (before && suppliedIn(call, block).length === 0 && !sameJson(stored(before), stored(subscriber)))
          return `ends a call that changes ${block}, which the caller did not supply`
      return undefined
    }),
  }),
})

export const suppliedIsReplaced = law({
  name: 'supplied-is-replaced',
  statement: 'A block that an update supplies then holds the members that were supplied, and otherwise only defaults.',
  watch: () => ({
    called: onSubscriberCall((call) => {
      for (const [block, storedIn] of Object.entries(BLOCKS)) {
        const supplied = suppliedIn(call, block)
        if (supplied.length === 0) continue
        const value = storedIn(call.after)
        const stored = memberPaths({ [block]: value })
        const defaults = defaultsOf(call.after)
        const isDefault = (path: string) =>
          path in defaults && defaults[path] === (value as Record<string, unknown>)[path.slice(block.length + 1)]
        const kept = stored.find((path) => path !== block && !supplied.includes(path) && !isDefault(path))
        if (kept) return `ends an update that supplies ${block} without ${kept}, and does not reset that`
        const lost = supplied.find((path) => path !== block && path !== UNSTORED && !stored.includes(path))
        if (lost) return `ends an update that supplies ${lost}, and does not store it`
      }
      return undefined
    }),
  }),
})

/** A refusal is recorded within moments of its call, so only this many calls are remembered. */
const CALLS_MAX = 20_000

/** The server gives each request a UUID. A program that calls the service itself may give all its calls one name. */
const OWN_ID = /^[\da-f-]{36}$/

/** A reservation on a bus is recorded before a subscriber's creation can be refused, and is settled afterwards. */
const CLAIMS = new Set(['BusClaimed', 'BusClaimSettled'])

/** An internal error is not a decision: storage failed, and an unacknowledged append may have been written. */
const mayHaveChanged = ({ code, entries, changedNothing }: CallRefused): boolean =>
  entries !== undefined || (code === 'Internal' && !changedNothing)

export const refusalChangesNothing = law({
  name: 'refusal-changes-nothing',
  statement: 'A call that is refused records no change and publishes no event.',
  watch() {
    const calls = new Map<string, RecordRef & { isRefusal: boolean }>()
    return {
      record(recorded) {
        const { event, caller, stream, revision } = recorded
        if (!caller || !OWN_ID.test(caller.requestId) || CLAIMS.has(event.type)) return undefined
        const isRefusal = isIn('refusals', recorded)
        if (isRefusal && mayHaveChanged(recorded.event)) return undefined
        const other = calls.get(caller.requestId)
        if (other && other.isRefusal !== isRefusal)
          return `and ${named(other)} say that request ${caller.requestId} was both refused and carried out`
        if (calls.size >= CALLS_MAX)
          for (const requestId of [...calls.keys()].slice(0, CALLS_MAX / 2)) calls.delete(requestId)
        calls.set(caller.requestId, { stream, revision, isRefusal })
        return undefined
      },
    }
  },
})
