import type { Narrator } from './narrator.js'
import type { Receiver } from './receiver.js'
import { totalOfAtLeast, type Shop } from './shop.js'

/** An ordinary day. The shop has just been opened. */
export const tellStory = async ({ order, update }: Shop, receiver: Receiver, narrator: Narrator): Promise<void> => {
  narrator.chapter('A shop has its large orders reviewed. A subscriber filters them, and reshapes them with JSONata.')
  await order({ id: 'A-1', total: 250 })
  await narrator.until('DeliveryAttemptsSucceeded')

  narrator.chapter('A small order misses the filter. The ledger keeps it all the same.')
  await order({ id: 'A-2', total: 40 })
  await narrator.until('BusEventsMatched')

  narrator.chapter('The receiver has a bad moment, and the bus tries again.')
  receiver.failOnce(503)
  await order({ id: 'A-3', total: 900 })
  await narrator.until('DeliveryAttemptsSucceeded')

  narrator.chapter('The shop lowers the bar. That makes a new filter version, under which a small order matches.')
  await update({ FilterConfiguration: totalOfAtLeast(25) })
  await order({ id: 'A-4', total: 40 })
  await narrator.until('DeliveryAttemptsSucceeded')

  narrator.chapter('The subscriber is paused for maintenance. An order waits for it, and arrives once it is resumed.')
  await update({ State: 'STOPPED' })
  await order({ id: 'A-5', total: 120 })
  await narrator.until('BusEventsMatched')
  await update({ State: 'RUNNING' })
  await narrator.until('DeliveryAttemptsSucceeded')
}
