// A real server behind a proxy, and on IPv6.
import { once } from 'node:events'
import { writeFileSync } from 'node:fs'
import { createServer } from 'node:http'
import { networkInterfaces } from 'node:os'
import { join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { arnOf, FUNCTION, QUEUE } from '../features/delivery/routed.js'
import { startProxy } from '../support/proxy.js'
import { run, scratchFolder, serve } from './processes.js'
import { startTlsReceiver } from './tls-receiver.js'

const RoleArn = 'arn:aws:iam::000000000000:role/test'

const serveWith = (settings, flags, env = {}) => {
  const folder = scratchFolder()
  writeFileSync(join(folder, 'config.json'), JSON.stringify(settings))
  return serve(join(folder, 'ledger'), ['--config', join(folder, 'config.json'), ...flags], { env })
}

const publishTo = async ({ v2 }, targets) => {
  const { EventBusArn } = await v2.createEventBus({ Name: 'orders' })
  for (const [index, TargetArn] of targets.entries())
    await v2.createSubscriber({ Name: `s${index}`, EventBusArn, InvokeConfiguration: { TargetArn, RoleArn } })
  await v2.putEvents({ EventBusArn, Entries: [{ Source: 'shop', DetailType: 'Paid', Detail: '{}' }] })
}

test('an API destination, a route and an SDK client are all called through HTTPS_PROXY', async () => {
  const [receiver, proxy] = [await startTlsReceiver(), await startProxy()]
  const settings = { routes: { [QUEUE]: receiver.url }, endpoints: { lambda: receiver.url } }
  const server = await serveWith(settings, ['--allow-local-targets'], { ...receiver.trust, HTTPS_PROXY: proxy.url })
  const { ConnectionArn } = await server.classic.createConnection({
    Name: 'shop',
    AuthorizationType: 'API_KEY',
    AuthParameters: { ApiKeyAuthParameters: { ApiKeyName: 'x-key', ApiKeyValue: 'sesame' } },
  })
  const destination = { Name: 'shop', ConnectionArn, InvocationEndpoint: receiver.url, HttpMethod: 'POST' }
  const { ApiDestinationArn } = await server.classic.createApiDestination(destination)
  await publishTo(server, [ApiDestinationArn, QUEUE, FUNCTION])
  await receiver.received(3)
  expect(proxy.asked).toEqual(Array(3).fill(new URL(receiver.url).host))
})

test('a server does not start with a proxy that it cannot use, and does not print its password', async () => {
  const env = { HTTPS_PROXY: 'socks5://ann:s3cret@127.0.0.1:1' }
  const { status, stdout, stderr } = await run(['serve', '--ledger', 'memory:', '--port', '0'], { env })
  expect([status, stderr]).toEqual([1, expect.stringContaining('HTTPS_PROXY must be')])
  expect(stdout + stderr).not.toContain('s3cret')
})

const hasIpv6 = Object.values(networkInterfaces()).some((found) => found.some(({ address }) => address === '::1'))

test.runIf(hasIpv6)('--host, --endpoint, routes and endpoints take an IPv6 address', async () => {
  const hosts = []
  const receiver = createServer(({ headers }, response) => (hosts.push(headers.host), response.end('{}')))
  await once(receiver.listen(0, '::1'), 'listening')
  onTestFinished(() => void receiver.close().closeAllConnections())
  const host = `[::1]:${receiver.address().port}`
  const url = `http://${host}`
  const settings = { routes: { [QUEUE]: url }, endpoints: { lambda: url, 'execute-api': url } }
  const server = await serveWith(settings, ['--host', '[::1]'])
  await publishTo(server, [QUEUE, FUNCTION, arnOf('execute-api', 'a1/prod/POST')])
  while (hosts.length < 3) await once(receiver, 'request')
  expect(hosts).toEqual([host, host, host])
  expect((await run(['call', 'ListEventBuses', '{}', '--endpoint', server.endpoint])).stdout).toContain('orders')
})
