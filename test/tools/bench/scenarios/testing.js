// What a user's tests wait for.
import assert from 'node:assert/strict'
import { createBus, putRaw } from '../rig/bus.js'
import { defer } from '../rig/cleanup.js'
import { jsonEntry, order } from '../rig/events.js'
import { flatOut } from '../rig/load.js'
import { row } from '../rig/rows.js'
import { clientsOf, command } from '../rig/server.js'
import { medianMs, perSecond, timeMs } from '../rig/timing.js'

const DAY_SECONDS = 86_400

export async function* testing(sitting) {
  const { createTestBus } = await sitting.load('infrastructure/testing/index.js')
  const open = async () => {
    const testBus = await createTestBus({ seed: 1 })
    defer(() => testBus.close())
    const clients = clientsOf(testBus.clientConfig)
    const bus = await createBus(clients)
    const RetryPolicy = { MaxRetryAttempts: 185, MaxEventAgeInSeconds: DAY_SECONDS }
    await bus.subscribe('warehouse', await bus.destination('https://warehouse.example/'), { RetryPolicy })
    const publish = (size) =>
      putRaw(
        clients,
        bus,
        Array.from({ length: size }, (_, seq) => jsonEntry(order(seq))),
      )
    return { testBus, publish }
  }
  yield row('A test bus with one subscriber', await medianMs(5, open), 'ms')

  const retryForADay = async () => {
    const { testBus, publish } = await open()
    testBus.script('*', 503)
    await publish(1)
    await testBus.clock.advance(DAY_SECONDS * 1000)
    assert.equal(testBus.attempts.length, 186)
  }
  yield row('The same, and a day of retries', await medianMs(5, retryForADay), 'ms')

  const [{ testBus, publish }, count] = [await open(), sitting.sized(5000)]
  const deliverAll = () => flatOut({ inFlight: 1 })(count, publish).then(() => testBus.clock.advance(60_000))
  yield row('Publish to delivery, on a test bus', await perSecond(count, deliverAll), 'events/s')
  assert.equal(testBus.attempts.length, count)

  const runs = sitting.sized(50)
  const simulate = () => command(sitting, 'simulate', '--runs', runs, '--jobs', 1, '--seed', 1)
  yield row('One run of the simulator', (await timeMs(simulate)) / runs, 'ms')
}
