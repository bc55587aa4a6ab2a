import { JSON_CONTENT } from '../../../domain/publishing/events.js'
import type { Filters } from '../../../domain/subscriber/events.js'
import { DEFAULT_REGION } from '../../../domain/api/arn.js'
import { find } from '../naming.js'
import { Provisioner } from '../provisioner.js'
import { counted } from '../terminal.js'
import type { Narrator } from './narrator.js'
import type { Receiver } from './receiver.js'

const totalOfAtLeast = (total: number): Filters => [
  { Scope: 'DATA', Pattern: JSON.stringify({ total: [{ numeric: ['>=', total] }] }) },
]

const Transformer = {
  Type: 'JSONATA',
  JsonataConfiguration: { Expression: '{% {"review": $events.Data.id, "for": $uppercase($events.Data.customer)} %}' },
} as const

/** Every step is a call of the API, as any program would make it. */
export const tellStory = async (endpoint: string, receiver: Receiver, narrator: Narrator): Promise<void> => {
  const where = { endpoint, region: DEFAULT_REGION }
  const provisioner = new Provisioner(where)

  narrator.chapter('A shop has its large orders reviewed. A subscriber filters them, and reshapes them with JSONata.')
  const EventBusArn = await provisioner.createBus('orders')
  await provisioner.untilCreated(EventBusArn)
  const SubscriberArn = await provisioner.createSubscriber(
    'review',
    EventBusArn,
    await provisioner.destination(receiver.url),
    {
      FilterConfiguration: { Filters: totalOfAtLeast(100) },
      Transformer,
    },
  )
  const update = (changes: object) => provisioner.call('UpdateSubscriber', { SubscriberArn, ...changes })
  const order = (id: string, customer: string, total: number) =>
    provisioner.call('PutRawEvents', {
      EventBusArn,
      Entries: [
        { Data: Buffer.from(JSON.stringify({ id, customer, total })), SystemMetadata: { ContentType: JSON_CONTENT } },
      ],
    })
  await order('A-1', 'Ada', 250)
  await narrator.until('DeliveryAttemptsSucceeded')

  narrator.chapter('A small order misses the filter. The ledger keeps it all the same.')
  await order('A-2', 'Ben', 40)
  await narrator.until('BusEventsMatched')

  narrator.chapter('The receiver has a bad moment, and the bus tries again.')
  receiver.failOnce(503)
  await order('A-3', 'Cleo', 900)
  await narrator.until('DeliveryAttemptsSucceeded')

  narrator.chapter('The shop lowers the bar. That makes a new filter version, under which a small order matches.')
  await update({ FilterConfiguration: { Filters: totalOfAtLeast(25) } })
  await order('A-4', 'Dev', 40)
  await narrator.until('DeliveryAttemptsSucceeded')

  narrator.chapter('The subscriber is paused for maintenance. An order waits for it, and arrives once it is resumed.')
  await update({ State: 'STOPPED' })
  await order('A-5', 'Eve', 120)
  await narrator.until('BusEventsMatched')
  const { state, waiting } = await find('subscriber', SubscriberArn, where)
  narrator.tell('server', `the subscriber is ${state}, with ${counted(waiting, 'event')} waiting`)
  await update({ State: 'RUNNING' })
  await narrator.until('DeliveryAttemptsSucceeded')
}
