import { consolePages, consolePermission } from '../console/pages.js'
import { metricsEndpoint } from '../observability/metrics-endpoint.js'
import type { Runtime } from './runtime.js'
import { awsEndpoint } from '../api/aws/exchange.js'
import { isAt, plainText, type Endpoint } from '../api/endpoint.js'
import { serveEndpoints, type Address, type HttpServer } from '../api/http/http-server.js'
import { queryEndpoint } from '../api/queries.js'
import { webhookEndpoint } from '../api/webhooks/endpoint.js'

/** Lists the HTTP endpoints. A request goes to the first that takes it, and the last takes any. */
export const endpointsOf = (runtime: Runtime): readonly Endpoint[] => [
  webhookEndpoint(runtime.webhooks),
  {
    takes: isAt('/health'),
    needsCaller: false,
    answer: async () =>
      (await runtime.health()) ? plainText(200, 'ok') : plainText(503, 'The ledger cannot be written'),
  },
  metricsEndpoint(runtime.context, runtime.subscriberLogs, runtime.pipes),
  consolePermission,
  consolePages(runtime.context.settings.accessKeys ? 'sign-in' : 'open'),
  queryEndpoint(runtime),
  awsEndpoint(runtime.service),
]

export const listen = async (runtime: Runtime, address: Address): Promise<HttpServer> => {
  const server = await serveEndpoints(runtime.context, endpointsOf(runtime), address)
  runtime.webhooks.servedAt(server.endpoint)
  return server
}
