import { once } from 'node:events'
import { copyFileSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { get } from 'node:http'
import { join } from 'node:path'
import { Readable } from 'node:stream'
import { json } from 'node:stream/consumers'
import Database from 'better-sqlite3'
import { describe, expect, onTestFinished, test } from 'vitest'
import { createClient } from '../../../infrastructure/cli/client.js'
import { inspectServer } from '../../../infrastructure/client/server-inspector.js'
import { inspectLedger } from '../../../infrastructure/queries/ledger-inspector.js'
import { startServer } from '../../support/server.js'
import { scratchFolder } from '../../e2e/processes.js'

const serveBuses = async (ledger, ...names) => {
  const server = await startServer({ ledger, port: 0 })
  onTestFinished(server.close)
  for (const Name of names) await createClient(server.endpoint, 'us-east-1')('CreateEventBus', { Name })
  return server
}

const folderWith = async (...names) => {
  const folder = scratchFolder()
  await (await serveBuses(folder, ...names)).close()
  return folder
}

const damageFirstBus = (folder) => {
  const db = new Database(join(folder, 'ledger.db'))
  db.exec("UPDATE records SET body = '{}' WHERE position = 2")
  db.close()
}

const all = (entries) => Readable.from(entries).toArray()

describe('a folder', () => {
  const namesIn = async (folder) => {
    const ledger = await inspectLedger(folder)
    onTestFinished(ledger.close)
    return (await all(ledger.resources())).map(({ name }) => name)
  }

  test('is read only from its checkpoint on, and its projections are left as they are', async () => {
    const folder = await folderWith('old')
    const projections = join(folder, 'projections.db')
    const stale = readFileSync(projections)
    await (await serveBuses(folder, 'new')).close()
    writeFileSync(projections, stale)
    // Reading from the start would stumble on this.
    damageFirstBus(folder)
    expect(await namesIn(folder)).toEqual(['new', 'old'])
    expect(readFileSync(projections).equals(stale)).toBe(true)
  })

  test.each([
    ['missing', (file) => rmSync(file)],
    ['not a database', (file) => writeFileSync(file, 'rubbish'.repeat(1000))],
    ["another ledger's", async (file) => copyFileSync(join(await folderWith('other'), 'projections.db'), file)],
  ])('is read from the start when its projections are %s', async (_, spoil) => {
    const folder = await folderWith('orders')
    await spoil(join(folder, 'projections.db'))
    expect(await namesIn(folder)).toEqual(['orders'])
  })
})

describe('the endpoints', () => {
  const ask = async (endpoint, path, headers = {}) => (await once(get(endpoint + path, { headers }), 'response'))[0]

  test('give the log of a stream, of a category, or after a position', async () => {
    const inspector = inspectServer((await serveBuses('memory:', 'a', 'b')).endpoint)
    const whole = await all(inspector.log({}))
    const [{ stream }] = await all(inspector.resources({ named: 'b' }))
    expect(whole.map(({ type }) => type)).toEqual([
      'ServerStarted',
      'BusCreated',
      'BusActivated',
      'BusCreated',
      'BusActivated',
    ])
    expect(await all(inspector.log({ stream }))).toEqual(whole.slice(3))
    expect(await all(inspector.log({ stream: 'bus' }))).toEqual(whole.slice(1))
    expect(await all(inspector.log({ stream, after: whole[3].position }))).toEqual(whole.slice(4))
  })

  test.each([
    [403, '/api/log', { host: 'shop.example' }],
    [403, '/api/resources', { host: '127.0.0.1.example:4710' }],
    [404, '/api/constructor', {}],
    [400, '/api/log?after=x', {}],
    [400, '/api/log?follow=yes', {}],
  ])('answer %i to %s with %j', async (status, path, headers) => {
    const response = await ask((await serveBuses('memory:')).endpoint, path, headers)
    expect(response.statusCode).toBe(status)
    expect(await json(response)).toEqual({ error: { code: expect.any(String), message: expect.any(String) } })
  })

  test("refuse another site's page", async () => {
    const response = await ask((await serveBuses('memory:')).endpoint, '/api/log', { origin: 'https://shop.example' })
    expect(await json(response)).toMatchObject({ error: { code: 'AccessDenied' } })
  })

  test('name a damaged record, and do not just stop short', async () => {
    const folder = await folderWith('orders')
    damageFirstBus(folder)
    const { endpoint } = await serveBuses(folder)
    await expect(all(inspectServer(endpoint).log({}))).rejects.toThrow(/^Record 0 of the ledger's stream bus-/)
  })
})
