import { collect, type Inspector } from '../../queries/inspector.js'
import { OperatorError } from '../../support/operator-error.js'
import { eventInWords } from '../commands/events.js'
import { explanationInWords } from '../commands/explain.js'
import { historyInWords } from '../commands/history.js'
import { redriveInWords } from '../commands/redrive.js'
import { whatIfInWords } from '../commands/what-if.js'
import type { Narrator } from './narrator.js'
import type { Receiver } from './receiver.js'
import { reviewOf, type Shop } from './shop.js'

export const CARELESS = {
  Transformer: reviewOf(', "coupon": $uppercase($events.Data.coupon)'),
  RetryPolicy: { MaxRetryAttempts: 0 },
}

const FIX = {
  Transformer: reviewOf(', "coupon": $events.Data.coupon ? $uppercase($events.Data.coupon)'),
  RetryPolicy: { MaxRetryAttempts: 185, MaxEventAgeInSeconds: 86_400 },
}

/** An update loses some orders. Resolves with the id of the one that was missed, once it has been delivered. */
export const tellIncident = async (
  { order, update }: Shop,
  inspector: Inspector,
  narrator: Narrator,
): Promise<string> => {
  narrator.chapter('Somebody adds coupons to the transformer. The update is accepted, and most orders still arrive.')
  await update(CARELESS)
  await order({ id: 'A-6', total: 300, coupon: 'spring' })
  await narrator.until('DeliveryAttemptsSucceeded')
  await order({ id: 'A-7', total: 450, coupon: null })
  await narrator.until('DeliveriesEnded')

  narrator.chapter('The reviewers ask where order A-7 is.')
  const found = (await collect(inspector.events({ bus: 'orders', contains: '"A-7"' }))).find((row) => 'eventId' in row)
  if (!found) throw new OperatorError('The demo did not find its own order.')
  narrator.run(`events orders --contains '"A-7"'`, eventInWords(found))
  narrator.run(`explain ${found.eventId}`, explanationInWords(await inspector.explain({ event: found.eventId })))

  narrator.chapter('Who changed that, and what else did it change?')
  const request = { resource: 'review' }
  narrator.run('history review', historyInWords(await collect(inspector.history(request)), request))

  narrator.chapter('A fix is tried on the retained orders. Nothing is changed or sent.')
  narrator.tell('fix.json', JSON.stringify(FIX))
  narrator.run('what-if review fix.json', whatIfInWords(await inspector.whatIf({ subscriber: 'review', update: FIX })))

  narrator.chapter('The fix is applied, and what was lost is delivered again.')
  await update(FIX)
  narrator.run('redrive review', redriveInWords(await inspector.redrive({ subscriber: 'review' })))
  await narrator.until('DeliveryAttemptsSucceeded')
  return found.eventId
}

/** Nobody looks into this one, so the console and the commands have a failure to show. */
export const leaveIncident = async ({ order }: Shop, receiver: Receiver, narrator: Narrator): Promise<void> => {
  narrator.chapter('The receiver refuses an order outright, so it is not retried. This one is left for you to find.')
  receiver.failOnce(400)
  await order({ id: 'A-8', total: 640, coupon: 'expired' })
  await narrator.until('DeliveriesEnded')
}
