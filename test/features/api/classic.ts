import { afterEach, beforeEach } from 'vitest'
import { startTestBus } from '../../support/test-bus.js'

export const EVENTS = 'arn:aws:events:us-east-1:000000000000'
export const QUEUE = 'arn:aws:sqs:us-east-1:000000000000:orders'
export const SHOP = JSON.stringify({ source: ['shop'] })

/** Starts a bus for each test. `bus.classic` is the client of the classic API. */
export const useBus = (options?) => {
  const current = {}
  beforeEach(async () => void (current.bus = await startTestBus(options)))
  afterEach(() => current.bus.close())
  return current
}

/** Resolves with the refusal's name and message, as one line. */
export const refusalOf = (call) =>
  call.then(
    () => 'accepted',
    ({ name, message }) => `${name}: ${message}`,
  )

export const bodyOf = async (call) => {
  const { $metadata, ...body } = await call
  return body
}
