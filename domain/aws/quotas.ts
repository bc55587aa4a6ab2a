import type * as t from 'io-ts'
import { integer, structure } from './shape.js'

const limit = integer({ min: 0 })
const rate = integer({ min: 1 })

const QUOTA_MEMBERS = {
  buses: limit,
  subscribersPerBus: limit,
  replaysPerBus: limit,
  eventSources: limit,
  connections: limit,
  apiDestinations: limit,
  classicBuses: limit,
  classicPolicyLength: limit,
  rulesPerBus: limit,
  wildcardRulesPerBus: limit,
  rulePatternLength: limit,
  pipes: limit,
  invocationRatePerSecond: rate,
  subscriberChangesPerSecond: rate,
  accountEventsPerSecond: rate,
  busEventsPerSecond: rate,
  groupUnitsPerSecond: rate,
}

/** AWS's adjustable quotas and rate limits, per account and region. One that is absent does not apply. */
export const Quotas = structure({}, QUOTA_MEMBERS)
export type Quotas = t.TypeOf<typeof Quotas>

/** AWS does not publish its rates for subscriber changes or for an account's publishing. */
export const AWS_QUOTAS: Quotas = {
  buses: 5,
  subscribersPerBus: 10_000,
  replaysPerBus: 10,
  eventSources: 200,
  connections: 3000,
  apiDestinations: 3000,
  classicBuses: 100,
  classicPolicyLength: 10_240,
  rulesPerBus: 300,
  wildcardRulesPerBus: 30,
  rulePatternLength: 2048,
  pipes: 1000,
  invocationRatePerSecond: 300,
  busEventsPerSecond: 500_000,
  groupUnitsPerSecond: 1500,
}
