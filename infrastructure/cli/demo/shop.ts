import { DEFAULT_REGION } from '../../../domain/aws/arn.js'
import { JSON_CONTENT } from '../../../domain/publishing/events.js'
import { Provisioner } from '../provisioner.js'

export const totalOfAtLeast = (total: number) => ({
  Filters: [{ Scope: 'DATA', Pattern: JSON.stringify({ total: [{ numeric: ['>=', total] }] }) }] as const,
})

/** A transformer that asks for a review of the order, with these members besides. */
export const reviewOf = (more = '') =>
  ({
    Type: 'JSONATA',
    JsonataConfiguration: { Expression: `{% {"review": $events.Data.id${more}} %}` },
  }) as const

/** Creates the demo's bus and subscriber. Every step is an API call, as any program would make it. */
export const openShop = async (endpoint: string, url: URL) => {
  const provisioner = new Provisioner({ endpoint, region: DEFAULT_REGION })
  const EventBusArn = await provisioner.createBus('orders')
  await provisioner.untilCreated(EventBusArn)
  const SubscriberArn = await provisioner.createSubscriber('review', EventBusArn, await provisioner.destination(url), {
    // The demo shows what AWS does with a 400.
    RetryPolicy: { RetryEveryStatus: undefined },
    FilterConfiguration: totalOfAtLeast(100),
    Transformer: reviewOf(),
  })
  return {
    update: (changes: object) => provisioner.call('UpdateSubscriber', { SubscriberArn, ...changes }),
    order: (data: { id: string; total: number; coupon?: string | null }) =>
      provisioner.call('PutRawEvents', {
        EventBusArn,
        Entries: [{ Data: Buffer.from(JSON.stringify(data)), SystemMetadata: { ContentType: JSON_CONTENT } }],
      }),
  }
}

export type Shop = Awaited<ReturnType<typeof openShop>>
