// The test bus's inputs that no SDK sends: webhooks, the administrative operations and a scrape of the metrics.
import * as E from 'fp-ts/lib/Either.js'
import { classicBusArn } from '../../../domain/aggregates/classic-bus/state.js'
import { ruleArn } from '../../../domain/aggregates/rule/state.js'
import type { Caller } from '../../../domain/event-sourcing/recorded.js'
import { METRICS } from '../../../projections/queries/metrics/metrics.js'
import { gatherSeries, readingOf, type Labels } from '../../../projections/queries/metrics/series.js'
import { apiOf, withoutApi } from '../../api/apis.js'
import type { Service } from '../../api/service.js'
import { webhookAnswer } from '../../api/webhooks/endpoint.js'
import { Unanswerable } from '../../queries/inspector.js'
import { OperatorError } from '../../support/operator-error.js'
import { optionsOf } from '../arguments.js'
import type { Harness } from './harness.js'
import { pipeArn } from '../../../domain/aggregates/pipe/decide.js'

export interface WebhookSending {
  readonly body?: string | Uint8Array
  readonly headers?: Readonly<Record<string, string>>
  /** The default is POST. */
  readonly method?: string
}

export interface ExternalInputs {
  /** Sends a provider's request to a `WebhookUrl`. A 200 has the `EventId`, and any other status a `Message`. */
  sendWebhook(url: string, request: WebhookSending): Promise<{ status: number; EventId?: string; Message?: string }>
  /**
   * Calls any operation, even one that no SDK has, as an operator of `clientConfig`'s account. A name that two APIs have
   * is the Custom Event Bus's unless it is written `classic:PutEvents`. Names may stand for ARNs in the request.
   */
  call(operation: string, request: object): Promise<object>
  /** The metrics of one subscriber, rule, rule's target, pipe, bus or event source. */
  metrics(name: string): Promise<Record<string, number>>
}

/** Whether a series is that of the resource with this ARN. The labels of a rule, a pipe and a classic bus have its parts. */
const isOf = (arn: string, { Subscriber, EventSource, EventBus, ...others }: Labels): boolean => {
  const { EventBusName, RuleName, PipeName, Account: account, Region: region } = others
  if (PipeName && account && region) return arn === pipeArn({ account, region }, PipeName)
  if (EventBusName && account && region) {
    const busArn = classicBusArn({ account, region }, EventBusName)
    return arn === (RuleName ? ruleArn(busArn, RuleName) : busArn)
  }
  if (Object.keys(others).length > 0) return false
  return (Subscriber ?? EventSource) ? (Subscriber ?? EventSource) === arn : arn.endsWith(`:event-busv2/${EventBus}`)
}

const MEASURED = ['subscriber', 'rule', 'rule-target', 'pipe', 'bus', 'classic-bus', 'event-source'] as const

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
    const input = harness.names.inRequest(request)
    const result = await service(apiOf(operation), withoutApi(operation), input, nextCaller(), 'strict')
    if (E.isLeft(result)) throw new Unanswerable(result.left.code, result.left.message)
    return result.right
  },

  async metrics(name) {
    await harness.clock.quiet()
    const { projections } = harness.runtime.context
    const { arn = '', id = '', busId = '', kind } = harness.names.resource(name, MEASURED) ?? {}
    const scrape = {
      projections,
      nowMs: harness.clock.nowMs(),
      logRecordsDropped: () => 0,
      executionsOf: (pipeId: string) => harness.runtime.pipes.executionsOf(pipeId),
    }
    const steps = gatherSeries(scrape)
    let step = steps.next()
    while (!step.done) step = steps.next()
    // A target has no series of its own, so its rule's is narrowed to it.
    const readings = kind === 'rule-target' && [readingOf(scrape, busId, id)]
    const series = readings
      ? { ...step.value, rules: step.value.rules.map((rule) => ({ ...rule, readings })) }
      : step.value
    const samples = METRICS.flatMap((metric) =>
      metric
        .samplesIn(series)
        .filter(({ labels }) => isOf(arn, labels))
        .map(({ metricName = metric.name, value }): [string, number] => [metricName, value]),
    )
    if (samples.length === 0)
      throw new OperatorError(`No subscriber, rule, pipe, bus or event source has the name or ARN ${name}.`)
    return Object.fromEntries(samples)
  },
})
