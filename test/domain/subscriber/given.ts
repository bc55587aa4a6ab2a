import * as E from 'fp-ts/lib/Either.js'
import { decodeRequest } from '../../../domain/api/violations.js'
import { decide } from '../../../domain/subscriber/decide.js'
import { CreateSubscriberRequest, UpdateSubscriberRequest } from '../../../domain/subscriber/requests.js'
import { evolve } from '../../../domain/subscriber/state.js'
import { BUS_ACTIVATED, BUS_ARN, BUS_CREATED, busAfter, HOME, HOUR_MS, START_MS } from '../bus/given.js'

export { accepted, BUS_ARN, HOUR_MS, refused, START_MS } from '../bus/given.js'

export const arnOf = (service, resource) => `arn:aws:${service}:us-east-1:000000000000:${resource}`

export const ID = 's'.repeat(25)
export const ARN = arnOf('events', `subscriber/shipping/${ID}`)
export const QUEUE = arnOf('sqs', 'depot')
export const RoleArn = 'arn:aws:iam::000000000000:role/deliver'
export const BUS = busAfter(BUS_CREATED, BUS_ACTIVATED)

export const filters = (...patterns) => ({
  Filters: patterns.map((Pattern, index) => ({ Scope: ['DATA', 'METADATA', 'SYSTEM_METADATA'][index], Pattern })),
})
export const jsonata = (Expression) => ({ Type: 'JSONATA', JsonataConfiguration: { Expression } })
export const invoking = (TargetArn, parameters = {}) => ({ InvokeConfiguration: { TargetArn, RoleArn, ...parameters } })

/** Decides a create, shape and all, on an active bus with a day of history. */
export const create = (members = {}, facts = {}) =>
  E.flatMap(
    decodeRequest(
      CreateSubscriberRequest,
      { Name: 'shipping', EventBusArn: BUS_ARN, ...invoking(QUEUE), ...members },
      'InvalidInput',
    ),
    (request) =>
      decide(
        {
          type: 'Create',
          request,
          id: ID,
          home: HOME,
          nowMs: START_MS,
          quotas: {},
          bus: BUS,
          windowStartMs: START_MS - 24 * HOUR_MS,
          nameIsTaken: false,
          subscribersOnBus: 0,
          replaysOnBus: 0,
          ...facts,
        },
        undefined,
      ),
  )

const changesOf = (decision) => {
  if (E.isLeft(decision)) throw new Error(`The history was refused: ${decision.left.message}`)
  return decision.right
}

const after = (subscriber) => {
  const update = (members, facts = {}) =>
    E.flatMap(decodeRequest(UpdateSubscriberRequest, { SubscriberArn: ARN, ...members }, 'InvalidInput'), (request) =>
      decide(
        { type: 'Update', request, nowMs: START_MS, bus: BUS, isReplaying: false, resumeStepFails: false, ...facts },
        subscriber,
      ),
    )
  const and = (changes, timeMs = START_MS) =>
    after(changes.reduce((state, change) => evolve(state, change, timeMs), subscriber))
  return {
    subscriber,
    and,
    andUpdated: (members, nowMs = START_MS) => and(changesOf(update(members, { nowMs })), nowMs),
    when: (command) => decide(command, subscriber),
    whenUpdated: update,
  }
}

/** A subscriber created with these members. */
export const given = (members = {}) => after(undefined).and(changesOf(create(members)))
