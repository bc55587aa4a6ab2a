// Shorthand for the exported `given`. Histories are built inside tests: a mutant that breaks one while its file loads
// would fail no test, and so would seem to survive.
import { placeholderBus } from '../../../../domain/aggregates/bus/state.js'
import { given } from '../../../../infrastructure/testing/given/subscriber.js'
import { BUS_ARN, ROLE_ARN as RoleArn } from '../../../../infrastructure/testing/given/defaults.js'

export {
  arnOf,
  QUEUE_ARN as QUEUE,
  SUBSCRIBER_ARN as ARN,
  SUBSCRIBER_ID as ID,
} from '../../../../infrastructure/testing/given/defaults.js'
export { accepted, HOUR_MS, refused, START_MS } from '../bus/given.js'
export { BUS_ARN, given, RoleArn }

export const BUS = placeholderBus(BUS_ARN)

export const filters = (...patterns) => ({
  Filters: patterns.map((Pattern, index) => ({ Scope: ['DATA', 'METADATA', 'SYSTEM_METADATA'][index], Pattern })),
})
export const jsonata = (Expression) => ({ Type: 'JSONATA', JsonataConfiguration: { Expression } })
export const invoking = (TargetArn, parameters = {}) => ({ InvokeConfiguration: { TargetArn, RoleArn, ...parameters } })

export const created = (CreateSubscriber = {}) => ({ CreateSubscriber })
export const update = (UpdateSubscriber, { at, ...facts } = {}) => ({ UpdateSubscriber, at, facts })

/** The decision on a first create. */
export const create = (CreateSubscriber = {}, facts = {}) => given().when({ CreateSubscriber, facts })
