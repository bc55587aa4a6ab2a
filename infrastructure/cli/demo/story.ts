// The demo's script: an ordinary day, an incident that is investigated and repaired, and one that is left to the user.
import { collect, type Inspector } from '../../queries/inspector.js'
import { OperatorError } from '../../support/operator-error.js'
import { eventInWords } from '../commands/events.js'
import { explanationInWords } from '../commands/explain.js'
import { historyInWords } from '../commands/history.js'
import { redriveInWords } from '../commands/redrive.js'
import { whatIfInWords } from '../commands/what-if.js'
import type { DemoOutput } from './output.js'
import type { Receiver } from './receiver.js'
import { reviewOf, totalOfAtLeast, type Shop } from './shop.js'

/** Shows filtering, a retry, a filter change and a pause, on a shop that has just been opened. */
export const tellStory = async ({ order, update }: Shop, receiver: Receiver, output: DemoOutput): Promise<void> => {
  output.chapter('A shop has its large orders reviewed. A subscriber filters them, and reshapes them with JSONata.')
  await order({ id: 'A-1', total: 250 })
  await output.until('DeliveryAttemptsSucceeded')

  output.chapter('A small order misses the filter. The ledger keeps it all the same.')
  await order({ id: 'A-2', total: 40 })
  await output.until('BusEventsMatched')

  output.chapter('The receiver has a bad moment, and the bus tries again.')
  receiver.failOnce(503)
  await order({ id: 'A-3', total: 900 })
  await output.until('DeliveryAttemptsSucceeded')

  output.chapter('The shop lowers the bar. That makes a new filter version, under which a small order matches.')
  await update({ FilterConfiguration: totalOfAtLeast(25) })
  await order({ id: 'A-4', total: 40 })
  await output.until('DeliveryAttemptsSucceeded')

  output.chapter('The subscriber is paused for maintenance. An order waits for it, and arrives once it is resumed.')
  await update({ State: 'STOPPED' })
  await order({ id: 'A-5', total: 120 })
  await output.until('BusEventsMatched')
  await update({ State: 'RUNNING' })
  await output.until('DeliveryAttemptsSucceeded')
}

export const CARELESS = {
  Transformer: reviewOf(', "coupon": $uppercase($events.Data.coupon)'),
  RetryPolicy: { MaxRetryAttempts: 0 },
}

const FIX = {
  Transformer: reviewOf(', "coupon": $events.Data.coupon ? $uppercase($events.Data.coupon)'),
  RetryPolicy: { MaxRetryAttempts: 185, MaxEventAgeInSeconds: 86_400 },
}

/** Shows an update that loses an order, and its repair. Resolves with that event's id once it has been delivered. */
export const tellIncident = async (
  { order, update }: Shop,
  inspector: Inspector,
  output: DemoOutput,
): Promise<string> => {
  output.chapter('Somebody adds coupons to the transformer. The update is accepted, and most orders still arrive.')
  await update(CARELESS)
  await order({ id: 'A-6', total: 300, coupon: 'spring' })
  await output.until('DeliveryAttemptsSucceeded')
  await order({ id: 'A-7', total: 450, coupon: null })
  await output.until('DeliveriesEnded')

  output.chapter('The reviewers ask where order A-7 is.')
  const found = (await collect(inspector.events({ bus: 'orders', contains: '"A-7"' }))).find((row) => 'eventId' in row)
  if (!found) throw new OperatorError('The demo did not find its own order.')
  output.run(`events orders --contains '"A-7"'`, eventInWords(found))
  output.run(`explain ${found.eventId}`, explanationInWords(await inspector.explain({ event: found.eventId })))

  output.chapter('Who changed that, and what else did it change?')
  const request = { resource: 'review' }
  output.run('history review', historyInWords(await collect(inspector.history(request)), request))

  output.chapter('A fix is tried on the retained orders. Nothing is changed or sent.')
  output.tell('fix.json', JSON.stringify(FIX))
  output.run('what-if review fix.json', whatIfInWords(await inspector.whatIf({ subscriber: 'review', update: FIX })))

  output.chapter('The fix is applied, and what was lost is delivered again.')
  await update(FIX)
  output.run('redrive review', redriveInWords(await inspector.redrive({ subscriber: 'review' })))
  await output.until('DeliveryAttemptsSucceeded')
  return found.eventId
}

/** Leaves one failure unrepaired, so that the console and the commands have one to show. */
export const leaveIncident = async ({ order }: Shop, receiver: Receiver, output: DemoOutput): Promise<void> => {
  output.chapter('The receiver refuses an order outright, so it is not retried. This one is left for you to find.')
  receiver.failOnce(400)
  await order({ id: 'A-8', total: 640, coupon: 'expired' })
  await output.until('DeliveriesEnded')
}
