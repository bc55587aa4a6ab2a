// The SDK clients speak through Node's own HTTP client, whose agents know nothing of proxies.
import type { Agent } from 'node:http'
import type { buildConnector } from 'undici'
import { authorityOf } from '../http/connector.js'
import { proxyFor, type Proxies } from '../http/proxies.js'

/** Has the agent open with `connect` those connections that go through a proxy. */
export const withProxies = (agent: Agent, protocol: string, proxies: Proxies, connect: buildConnector.connector) => {
  const connectDirectly = agent.createConnection.bind(agent)
  agent.createConnection = (options, callback) => {
    const peer = { protocol, hostname: String(options.host), port: String(options.port) }
    if (!proxyFor(proxies, peer)) return connectDirectly(options, callback)
    return void connect({ ...peer, host: authorityOf(peer.hostname, peer.port) }, callback as buildConnector.Callback)
  }
  return agent
}
