// The test bus's inputs that no SDK sends: webhooks, the administrative operations and a scrape of the metrics.
import * as E from 'fp-ts/lib/Either.js'
import type { Caller } from '../../../domain/event-sourcing/recorded.js'
import { METRICS } from '../../../projections/queries/metrics/metrics.js'
import { gatherSeries, type Labels } from '../../../projections/queries/metrics/series.js'
import { apiOf, withoutApi } from '../../api/apis.js'
import type { Service } from '../../api/service.js'
import { webhookAnswer } from '../../api/webhooks/endpoint.js'
import { Unanswerable } from '../../queries/inspector.js'
import { OperatorError } from '../../support/operator-error.js'
import { optionsOf } from '../arguments.js'
import type { Harness } from './harness.js'

export interface WebhookSending {
  readonly body?: string | Uint8Array
  readonly headers?: Readonly<Record<string, string>>
  /** The default is POST. */
  readonly method?: string
}

export interface ExternalInputs {
  /** Sends a provider's request to a `WebhookUrl`. A 200 has the `EventId`, and any other status a `Message`. */
  sendWebhook(url: string, request: WebhookSending): Promise<{ status: number; EventId?: string; Message?: string }>
  /** Calls an operation that no SDK has, such as FeedEventSources, as an operator of `clientConfig`'s account. */
  call(operation: string, request: object): Promise<object>
  /** The metrics of one subscriber, bus or event source, by name. */
  metrics(arn: string): Promise<Record<string, number>>
}

const isOf = (arn: string, { Subscriber, EventSource, EventBus, ...others }: Labels): boolean =>
  Object.keys(others).length === 0 &&
  ((Subscriber ?? EventSource) ? (Subscriber ?? EventSource) === arn : arn.endsWith(`:event-busv2/${EventBus}`))

export const createExternalInputs = (harness: Harness, service: Service, nextCaller: () => Caller): ExternalInputs => ({
  async sendWebhook(url, request) {
    const { body = '', headers = {}, method = 'POST' } = optionsOf(request, ['body', 'headers', 'method'])
    await harness.clock.quiet()
    // A proxy would have stripped the path of `publicUrl`.
    const path = new URL(url).pathname.replace(/^.*(?=\/webhooks\/)/, '')
    const rawHeaders = Object.entries(headers).flatMap((pair) =>
      pair.map((text) => Buffer.from(text).toString('latin1')),
    )
    const arrival = { path, method, rawHeaders, requestId: nextCaller().requestId }
    const answer = await harness.process.whileAlive(() =>
      webhookAnswer(harness.runtime.webhooks, arrival, Buffer.from(body)),
    )
    return { status: answer.status, ...(JSON.parse(Buffer.from(answer.body).toString()) as object) }
  },

  async call(operation, request) {
    await harness.clock.quiet()
    const result = await service(apiOf(operation), withoutApi(operation), request, nextCaller(), 'strict')
    if (E.isLeft(result)) throw new Unanswerable(result.left.code, result.left.message)
    return result.right
  },

  async metrics(arn) {
    await harness.clock.quiet()
    const { projections } = harness.runtime.context
    const steps = gatherSeries({ projections, nowMs: harness.clock.nowMs(), logRecordsDropped: () => 0 })
    let step = steps.next()
    while (!step.done) step = steps.next()
    const series = step.value
    const samples = METRICS.flatMap((metric) =>
      metric
        .samplesIn(series)
        .filter(({ labels }) => isOf(arn, labels))
        .map(({ metricName = metric.name, value }): [string, number] => [metricName, value]),
    )
    if (samples.length === 0) throw new OperatorError(`No subscriber, bus or event source has the ARN ${arn}.`)
    return Object.fromEntries(samples)
  },
})
