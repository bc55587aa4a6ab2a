import assert from 'node:assert/strict'
import { forEachOf } from '../rig/load.js'
import { atMost, counted, onlyIf, row } from '../rig/rows.js'
import { rowsOf } from '../rig/server.js'
import { openShop } from '../rig/shop.js'
import { medianMs } from '../rig/timing.js'

const PAST_UPDATES = 10_000

let updatesMade = 0

/** Each differs from the last, so each is recorded. */
const update = ({ server, SubscriberArn }) =>
  server.v2.updateSubscriber({ SubscriberArn, Description: `Update ${++updatesMade}` })

export const updateRow = async (sitting, shop, circumstance, isFullSize) => {
  const p50 = await medianMs(sitting.upTo(1000), () => update(shop))
  const { Description } = await shop.server.v2.describeSubscriber({ SubscriberArn: shop.SubscriberArn })
  assert.equal(Description, `Update ${updatesMade}`)
  return row(`UpdateSubscriber ${circumstance}, p50`, p50, 'ms', onlyIf(isFullSize, atMost(2)))
}

export async function* updates(sitting) {
  const shop = await openShop(sitting)
  const past = sitting.upTo(PAST_UPDATES)
  yield await updateRow(sitting, shop, 'of a new subscriber', true)
  await forEachOf(past - sitting.upTo(1000), () => update(shop), 1)
  yield await updateRow(sitting, shop, `after ${counted(past)} updates`, past === PAST_UPDATES)

  const { inspector } = shop.server
  const resource = shop.SubscriberArn
  const history = async () => assert((await rowsOf(inspector.history({ resource }))).length > past)
  yield row('Its whole history', await medianMs(3, history), 'ms')
  yield row('show', await medianMs(3, () => inspector.show({ resource })), 'ms')
}
