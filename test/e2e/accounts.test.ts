import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { generate } from 'selfsigned'
import { expect, test } from 'vitest'
import { jsonLines, run, scratchFolder, start } from './processes.js'
import { startTlsReceiver } from './tls-receiver.js'

test('two accounts share a bus through the commands, over TLS', async () => {
  const folder = scratchFolder()
  const { cert, private: key } = await generate([{ name: 'commonName', value: 'ledgerbus' }], {
    keyType: 'ec',
    algorithm: 'sha256',
    extensions: [{ name: 'subjectAltName', altNames: [{ type: 7, ip: '127.0.0.1' }] }],
  })
  const config = {
    tls: { certFile: 'cert.pem', keyFile: 'key.pem' },
    accessKeys: [
      { id: 'shop', account: '111111111111', secret: { fromEnv: 'SHOP_SECRET' } },
      { id: 'billing', account: '222222222222', secret: 'secret-of-billing' },
    ],
  }
  for (const [name, text] of Object.entries({ 'cert.pem': cert, 'key.pem': key, 'bus.json': JSON.stringify(config) }))
    writeFileSync(join(folder, name), text)
  const receiver = await startTlsReceiver()
  const flags = ['--ledger', 'memory:', '--port', '0', '--config', join(folder, 'bus.json'), '--allow-local-targets']
  const server = start(['serve', ...flags], { env: { ...receiver.trust, SHOP_SECRET: 'secret-of-shop' } })
  const [, endpoint] = await server.printed(/listening on (https:\/\/\S+)\n/)
  const as = (id, args, input = '') => {
    const env = {
      AWS_ACCESS_KEY_ID: id,
      AWS_SECRET_ACCESS_KEY: `secret-of-${id}`,
      NODE_EXTRA_CA_CERTS: join(folder, 'cert.pem'),
    }
    return run([...args, '--endpoint', endpoint, '--json'], { env, input })
  }

  const [{ EventBusArn }] = jsonLines((await as('shop', ['call', 'CreateEventBus', '{"Name":"orders"}'])).stdout)
  const share = JSON.stringify({ EventBusArn, AccountId: '222222222222', Permission: 'SubscribeOnly' })
  expect(await as('shop', ['call', 'ShareEventBus', share])).toMatchObject({ status: 0 })
  expect(await as('billing', ['subscribe', EventBusArn, `${receiver.url}?token=abc`, '--name', 'web'])).toMatchObject({
    status: 0,
  })
  expect(await as('shop', ['publish', 'orders'], '{"order":1}')).toMatchObject({ status: 0 })
  expect(await receiver.received(1)).toEqual(['{"order":1}'])
  // A guest is told how long its events wait, and the owner is told nothing about the guest's subscriber.
  const [paused] = jsonLines((await as('billing', ['pause', 'web'])).stdout)
  expect(paused).toMatchObject({ waiting: { count: expect.any(Number), retentionDays: 1 }, warnings: [] })
  expect(jsonLines((await as('shop', ['publish', 'orders'], '{"order":2}')).stdout)).toMatchObject([{ warnings: [] }])
  expect(await as('nobody', ['list'])).toMatchObject({ status: 1, stderr: expect.stringContaining('access key id') })
  expect(await run(['publish', 'orders', '--endpoint', endpoint], { input: '{}' })).toMatchObject({
    status: 1,
    stderr: expect.stringMatching(/Nothing was sent.*NODE_EXTRA_CA_CERTS/s),
  })
  expect(await run(['list', '--endpoint', endpoint.replace('https:', 'http:')])).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('If it serves TLS'),
  })
  expect(await server.stop()).toMatchObject({ status: 0, stderr: expect.not.stringContaining('secret-of') })
})
