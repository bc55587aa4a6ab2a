// Overloads a real server that has a 256 MB heap, and fails unless it throttles, stays up and then recovers.
// After `npm run build`: node test/tools/faults/overload.js [TRIAL...]
import { cbor } from '@smithy/core/cbor'
import assert from 'node:assert/strict'
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { mkdtempSync, rmSync } from 'node:fs'
import { Agent, request } from 'node:http'
import { connect } from 'node:net'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { fileURLToPath } from 'node:url'
import { createClient } from '../../../dist/infrastructure/cli/client.js'

const MAIN = fileURLToPath(new URL('../../../dist/infrastructure/cli/main.js', import.meta.url))
const PUT = '/service/AWSEventsV2/operation/PutRawEvents'
const CBOR = { 'smithy-protocol': 'rpc-v2-cbor' }
const MIB = 2 ** 20

/** Runs in the server: it slows the disk when told to, and reports the peak of memory. */
const PROBE = `
  import fs from 'node:fs'
  import { syncBuiltinESMExports } from 'node:module'
  const { fdatasync } = fs
  let delayMs = 0
  fs.fdatasync = (file, done) => setTimeout(fdatasync, delayMs, file, done)
  syncBuiltinESMExports()
  process.on('message', (ms) => ((delayMs = ms), process.send(process.resourceUsage().maxRSS)))`

const start = async (folder) => {
  const flags = ['--max-old-space-size=256', '--import', `data:text/javascript,${encodeURIComponent(PROBE)}`]
  const child = spawn(process.execPath, [...flags, MAIN, 'serve', '--ledger', folder, '--port', '0'], {
    stdio: ['ignore', 'pipe', 'ignore', 'ipc'],
  })
  const endpoint = /http:\S+/.exec(await once(child.stdout, 'data'))[0]
  const { EventBusArn } = await createClient(endpoint, 'us-east-1')('CreateEventBus', { Name: 'orders' })
  const agent = new Agent({ keepAlive: true })
  const post = (path, headers, body) =>
    new Promise((resolve) =>
      request(endpoint + path, { method: 'POST', headers, agent }, (response) => resolve(response.resume().statusCode))
        .on('error', ({ code }) => resolve(code))
        .end(body),
    )
  const bodyOf = (text, count = 1, Metadata = {}) => {
    const entry = { Data: Buffer.from(text), Metadata, SystemMetadata: { ContentType: 'application/json' } }
    return Buffer.from(cbor.serialize({ EventBusArn, Entries: Array(count).fill(entry) }))
  }
  const slowDisk = async (ms) => (child.send(ms), (await once(child, 'message'))[0])
  return { child, agent, post, bodyOf, slowDisk, port: new URL(endpoint).port }
}

const crowd =
  (clients, rounds, bodyFor, path = PUT, headers = CBOR) =>
  async (server) => {
    await server.slowDisk(3000)
    const body = bodyFor(server)
    const client = async () => {
      const statuses = []
      while (statuses.length < rounds) statuses.push(await server.post(path, headers, body))
      return statuses
    }
    return (await Promise.all(Array.from({ length: clients }, client))).flat()
  }

/** One client and a quick disk, so that only what the server keeps afterwards adds up. */
const steady = (rounds, bodyFor) => async (server) => {
  const [body, statuses] = [bodyFor(server), []]
  while (statuses.length < rounds) statuses.push(await server.post(PUT, CBOR, body))
  return statuses
}

const LABELS = Object.fromEntries(Array.from({ length: 100 }, (_, n) => [`k${n}`, `v${n}`]))
const objects = (bytes) => `[${'{},'.repeat(bytes / 3 - 2)}{}]`
const order = (bytes) =>
  JSON.stringify(Array.from({ length: bytes / 40 }, (_, n) => ({ sku: `A-${n}`, count: n, kg: 1.5 })))

const TRIALS = {
  'large events': crowd(600, 2, ({ bodyOf }) => bodyOf(JSON.stringify('x'.repeat(MIB - 2)))),
  'full batches': crowd(600, 2, ({ bodyOf }) => bodyOf(order(10_000), 100)),
  'tiny events': crowd(3000, 2, ({ bodyOf }) => bodyOf('{}', 100)),
  'dense events': crowd(100, 2, ({ bodyOf }) => bodyOf(objects(MIB - 1))),
  'dense CBOR': crowd(30, 2, () => Buffer.concat([Buffer.of(0x9f), Buffer.alloc(4 * MIB - 2, 0xa0), Buffer.of(0xff)])),
  'dense JSON': crowd(30, 2, () => objects(4 * MIB - 1), '/', { 'x-amz-target': 'AWSEvents.CreateConnection' }),
  'dense queries': crowd(30, 2, () => objects(4 * MIB - 1), '/api/show', {}),
  'steady dense events': steady(40, ({ bodyOf }) => bodyOf(objects(MIB - 1))),
  'steady metadata': steady(400, ({ bodyOf }) => bodyOf('{}', 100, LABELS)),
  async 'stalled bodies'({ port, post, bodyOf }) {
    const head = `POST ${PUT} HTTP/1.1\r\nhost: localhost\r\ncontent-length: ${4 * MIB}\r\n\r\n`
    const most = Buffer.alloc(4 * MIB - 1)
    for (let count = 0; count < 200; count++) {
      const socket = connect(port, '127.0.0.1').on('error', () => {})
      socket.unref().write(head)
      await new Promise((resolve) => socket.write(most, resolve))
    }
    const small = await post(PUT, CBOR, bodyOf('{}'))
    await sleep(5000)
    return [small]
  },
}

for (const name of process.argv.length > 2 ? process.argv.slice(2) : Object.keys(TRIALS)) {
  const folder = mkdtempSync(join(tmpdir(), 'ledgerbus-'))
  const server = await start(folder)
  try {
    const answers = {}
    for (const status of await TRIALS[name](server)) answers[status] = (answers[status] ?? 0) + 1
    assert.ok(server.child.connected, 'The server died')
    const peakMb = Math.round((await server.slowDisk(0)) / 1024)
    console.log(`${name}: ${JSON.stringify(answers)}, peak ${peakMb} MB`)
    assert.ok(
      Object.keys(answers).every((status) => status < 500),
      'Some requests were not answered',
    )
    assert.ok(peakMb < 768, 'It took too much memory')
    assert.equal(await server.post(PUT, CBOR, server.bodyOf(order(900_000))), 200, 'It did not recover')
  } catch ({ message }) {
    console.log(`${name}: FAILED. ${message}`)
    process.exitCode = 1
  } finally {
    server.agent.destroy()
    if (server.child.kill('SIGKILL')) await once(server.child, 'exit')
    rmSync(folder, { recursive: true })
  }
}
