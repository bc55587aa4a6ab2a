import * as E from 'fp-ts/lib/Either.js'
import { expect } from 'vitest'
import { BUS_ARN, BUS_ID } from '../../../../infrastructure/testing/given/defaults.js'
import { givenBus } from '../../../../infrastructure/testing/given/bus.js'

export { HOME } from '../../../../infrastructure/testing/given/scenario.js'
export { START_MS } from '../../../../infrastructure/testing/time.js'
export { BUS_ARN, BUS_ID, givenBus as given }
export const HOUR_MS = 3_600_000

export const BUS_CREATED = {
  type: 'BusCreated',
  id: BUS_ID,
  arn: BUS_ARN,
  name: 'orders',
  retentionDays: 1,
  keepsUndelivered: true,
  tags: {},
}
export const BUS_ACTIVATED = { type: 'BusActivated', id: BUS_ID }

export const busAfter = (...history) => givenBus(...history).state

export const accepted = (...events) => E.right(events)

export const refused = (code, cause = '') => E.left({ code, message: expect.stringContaining(cause) })
