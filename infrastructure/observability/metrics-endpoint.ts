import type { ServerResponse } from 'node:http'
import { pipeline } from 'node:stream/promises'
import { constants, createGzip } from 'node:zlib'
import type { Metric as Collector } from 'prom-client'
import { seesEveryAccount } from '../../domain/policy/access-keys.js'
import { METRICS } from '../../projections/queries/metrics/metrics.js'
import { gatherSeries, type Scrape, type Series } from '../../projections/queries/metrics/series.js'
import { isAt, plainText, type Endpoint } from '../api/endpoint.js'
import { createPause } from '../queries/sources.js'
import type { Context } from '../runtime/context.js'
import type { LiveLogs } from './live-logs.js'

const seriesOf = async (scrape: Scrape): Promise<Series> => {
  const [steps, pause] = [gatherSeries(scrape), createPause({})]
  for (let step = steps.next(); ; step = steps.next()) {
    if (step.done) return step.value
    await pause()
  }
}

/** Writes the response one metric at a time, because those of 10,000 subscribers come to tens of megabytes. */
const expose = async (series: Series, response: ServerResponse, isCompressed: boolean): Promise<void> => {
  const { Registry, prometheusContentType } = await import('prom-client')
  const pause = createPause({})
  async function* texts(): AsyncGenerator<string> {
    for (const { name, type, help, ...metric } of METRICS) {
      const registry = new Registry()
      // The library's collectors would do their own counting. These values are counted already, so it only formats
      // them.
      const get = () => ({ name, type, help, values: metric.samplesIn(series) })
      registry.registerMetric({ name, get } as unknown as Collector)
      yield await registry.metrics()
      await pause()
    }
  }
  const encoding = isCompressed && { 'content-encoding': 'gzip' }
  response.writeHead(200, { 'content-type': prometheusContentType, 'cache-control': 'no-store', ...encoding })
  const sent = isCompressed
    ? pipeline(texts, createGzip({ level: constants.Z_BEST_SPEED }), response)
    : pipeline(texts, response)
  await sent.catch((error: NodeJS.ErrnoException) => {
    if (error.code !== 'ERR_STREAM_PREMATURE_CLOSE') throw error
  })
}

/** Serves `/metrics` in Prometheus's text format. */
export const metricsEndpoint = (
  context: Context,
  subscriberLogs: LiveLogs,
  pipes: Pick<Scrape, 'executionsOf'>,
): Endpoint => ({
  takes: isAt('/metrics'),
  needsCaller: true,
  takesBasic: true,
  async answer({ headers }, caller) {
    try {
      await context.catchUp()
    } catch {
      return plainText(503, 'The ledger cannot be read, so the metrics would be out of date')
    }
    const scrape = {
      projections: context.projections,
      nowMs: context.clock.nowMs(),
      account: seesEveryAccount(caller) ? undefined : caller.account,
      logRecordsDropped: (subscriberId: string) => subscriberLogs.droppedOf(subscriberId),
      executionsOf: (pipeId: string) => pipes.executionsOf(pipeId),
    }
    const series = await seriesOf(scrape)
    const isCompressed = /\bgzip\b(?!;q=0(\.0*)?(,|$))/.test(String(headers['accept-encoding']))
    return (response) => expose(series, response, isCompressed)
  },
})
