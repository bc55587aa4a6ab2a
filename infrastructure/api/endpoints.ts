import { consolePages } from '../console/pages.js'
import type { Runtime } from '../runtime/runtime.js'
import { plainText, type Endpoint } from './endpoint.js'
import { awsEndpoint } from './exchange.js'
import { queryEndpoint } from './queries.js'
import { webhookEndpoint } from './webhook-endpoint.js'

/** All that the port serves. A request goes to the first that takes it, and the last takes any. */
export const endpointsOf = (runtime: Runtime): readonly Endpoint[] => [
  { takes: ({ path }) => path === '/health', needsCaller: false, answer: () => plainText(200, 'ok') },
  webhookEndpoint(runtime.webhooks),
  consolePages(runtime.context.settings.accessKeys ? 'sign-in' : 'open'),
  queryEndpoint(runtime),
  awsEndpoint(runtime.service),
]
