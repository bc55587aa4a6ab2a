import * as E from 'fp-ts/lib/Either.js'
import { expect } from 'vitest'
import { decide } from '../../../domain/bus/decide.js'
import { evolve } from '../../../domain/bus/state.js'

export const HOME = { account: '000000000000', region: 'us-east-1' }
export const START_MS = Date.UTC(2027, 1, 1)
export const HOUR_MS = 3_600_000
export const BUS_ID = 'b'.repeat(25)
export const BUS_ARN = `arn:aws:events:us-east-1:000000000000:event-busv2/orders/${BUS_ID}`

export const BUS_CREATED = { type: 'BusCreated', id: BUS_ID, arn: BUS_ARN, name: 'orders', retentionDays: 1, tags: {} }
export const BUS_ACTIVATED = { type: 'BusActivated', id: BUS_ID }

export const busAfter = (...history) => history.reduce((bus, event) => evolve(bus, event, START_MS), undefined)

export const given = (...history) => ({ when: (command) => decide(command, busAfter(...history)) })

export const accepted = (...events) => E.right(events)

export const refused = (code, cause = '') => E.left({ code, message: expect.stringContaining(cause) })
