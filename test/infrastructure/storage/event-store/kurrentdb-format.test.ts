import { randomBytes } from 'node:crypto'
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { inspect } from 'node:util'
import { generate } from 'selfsigned'
import { describe, expect, test } from 'vitest'
import { NO_STREAM } from '../../../../infrastructure/storage/event-store/event-store.js'
import { scratchFolder } from '../../../e2e/processes.js'
import { everything, follower, labels, record, records } from './contract.js'
import { jsonOf, proposed } from './kurrentdb/database.js'
import { SHORT_TIMEOUT, newLedgerAt, open, REAL_URL, startDouble, startLedger } from './kurrentdb/servers.js'

const MIB = 2 ** 20
const contentOf = ({ type, body, hash, payloads }) => ({
  type,
  body,
  hash,
  payloads: payloads.map((bytes) => Buffer.from(bytes).toString('base64')),
})
const large = (label) => record(label, [randomBytes(MIB)])
const bytesAfterScavenge = (database) => {
  database.scavenge()
  return database.log.reduce((bytes, { data }) => bytes + data.length, 0)
}

describe('events', () => {
  test('show the domain event, its payloads, and who asked for it', async () => {
    const { database, ledger } = await startLedger()
    const asked = { cause: 'PutEvents', caller: { requestId: 'r-1' }, data: { total: 3 } }
    const payloads = [Buffer.from('{"order":1}'), Buffer.from('{ "order": 2 }'), Buffer.from([255])]
    await ledger.append('events-b1', NO_STREAM, [
      { type: 'BusEventsPublished', body: JSON.stringify(asked), payloads, hash: 'h0' },
      { type: 'DuplicatesSuppressed', body: '{"cause":"delivery"}', payloads: [], hash: 'h1' },
    ])

    const [first, second] = database.visible('ledgerbus.events-b1')
    expect(first).toMatchObject({ type: 'BusEventsPublished', contentType: 'application/json' })
    expect(first.id).toMatch(/^[\da-f]{8}-[\da-f]{4}-8[\da-f]{3}-8[\da-f]{3}-[\da-f]{12}$/)
    expect(jsonOf(first.data)).toEqual({
      body: { json: asked },
      payloads: [{ json: { order: 1 } }, { text: '{ "order": 2 }' }, { base64: '/w==' }],
    })
    expect(jsonOf(first.metadata)).toEqual({
      $correlationId: 'r-1',
      $causationId: 'PutEvents',
      revision: 0,
      hash: 'h0',
    })
    expect(jsonOf(second.metadata)).toMatchObject({ $correlationId: 'events-b1', $causationId: 'delivery' })
  })
})

describe.each([['the double'], ...(REAL_URL ? [['the server at KURRENTDB_URL', REAL_URL]] : [])])(
  'on %s',
  (...[, real]) => {
    const newLedger = async () => newLedgerAt(real ?? (await startDouble()).url)

    test('JSON that parsing would change comes back exactly', async () => {
      const ledger = await open(await newLedger())
      const texts = [
        '{"b":1,"2":2,"1":1}',
        '{"a":1,"a":2}',
        '{"a":1.0,"b":-0,"c":1e999,"d":9007199254740993}',
        '{"__proto__":{"text":"x"},"toJSON":1}',
        '{"a":"\\ud800\\u0041\\/"}',
        '\ufeff{"a":1}',
        `${'{"a":'.repeat(10_000)}1${'}'.repeat(10_000)}`,
      ]
      const given = texts.map((text) => ({ ...record(text, [Buffer.from(text)]), body: text }))
      await ledger.append('a', NO_STREAM, given)
      expect((await everything(ledger)).map(contentOf)).toEqual(given.map(contentOf))
    })

    test('an append of several times the limit comes back exactly, to every kind of read', async () => {
      const url = await newLedger()
      const [ledger, reader] = [await open(url), await open(url, { readOnly: true })]
      const given = [record('small'), large('large'), record('empty', [Buffer.alloc(0)]), large('large again')]
      await ledger.startAt('a', 40)
      const { position } = await ledger.append('a', 39, given)

      const all = await everything(reader)
      expect(all.map(contentOf)).toEqual(given.map(contentOf))
      expect(all.at(-1)).toMatchObject({ revision: 43, position })
      expect((await reader.read('a', 41, 1)).map(contentOf)).toEqual([contentOf(given[1])])
      expect(contentOf((await follower(reader, all[2].position).next()).value[0])).toEqual(contentOf(given[3]))
    })
  },
)

describe('an append in parts', () => {
  test('may have more records than there is room for whole stubs', async () => {
    const { double, ledger } = await startLedger()
    const given = records(3000).map((each) => ({ ...each, type: 'Noted'.repeat(20) }))
    await ledger.append('a', NO_STREAM, given)
    const other = await open(double.url)
    expect((await other.read('a', 2998, 5)).map(contentOf)).toEqual(given.slice(2998).map(contentOf))
    expect(await other.append('a', 2999, records(1))).toMatchObject({ kind: 'appended' })
  })

  test('is not seen unless its stubs are written, and retention frees what it left', async () => {
    const { double, database, ledger } = await startLedger({}, SHORT_TIMEOUT)
    double.faults.push(...Array(100).fill({ on: /^ledgerbus\.a$/, answer: 'busy' }))
    await expect(ledger.append('a', NO_STREAM, [large('lost')])).rejects.toThrow('not answering')
    double.faults.length = 0
    expect([await everything(ledger), await ledger.lastPosition()]).toEqual([[], 0n])
    expect(bytesAfterScavenge(database)).toBeGreaterThan(MIB)

    await ledger.append('a', NO_STREAM, records(1))
    await ledger.dropPrefix('a', 1)
    expect(bytesAfterScavenge(database)).toBeLessThan(2000)
  })

  test('frees its parts at once when it loses a conflict', async () => {
    const { database, ledger } = await startLedger()
    await ledger.append('a', NO_STREAM, records(1))
    expect(await ledger.append('a', NO_STREAM, [large('late')])).toEqual({ kind: 'conflict', actualRevision: 0 })
    expect(bytesAfterScavenge(database)).toBeLessThan(2000)
  })

  test('keeps its parts until the last of its records is dropped', async () => {
    const { double, database, ledger } = await startLedger()
    await ledger.append('a', NO_STREAM, [large('first'), record('second')])
    await ledger.dropPrefix('a', 1)
    expect(labels(await everything(await open(double.url)))).toEqual(['second'])
    await ledger.dropPrefix('a', 2)
    expect(bytesAfterScavenge(database)).toBeLessThan(2000)
  })

  test('whose parts are gone is damage, unless it was dropped while a follower held its stub', async () => {
    const { double, database, ledger } = await startLedger()
    const pages = follower(await open(double.url))
    await ledger.append('b', NO_STREAM, records(1))
    await pages.next()
    await ledger.append('a', NO_STREAM, [large('dropped')])
    await ledger.dropPrefix('a', 1)
    await ledger.append('a', 0, [record('kept')])
    expect(labels((await pages.next()).value)).toEqual(['kept'])

    await ledger.append('a', 1, [large('damaged')])
    database.tombstone(jsonOf(database.log.at(-1).data).parts)
    await expect(pages.next()).rejects.toThrow('its parts are lost')
  })
})

describe('dropping', () => {
  test('hides records from a new reader, the same before and after a scavenge', async () => {
    const { double, database, ledger } = await startLedger()
    await ledger.startAt('a', 100)
    await ledger.append('a', 99, records(3))
    await ledger.append('b', NO_STREAM, records(3))
    const [{ position }] = await everything(ledger)
    await ledger.dropPrefix('a', 200)
    await ledger.dropPrefix('b', 2)
    expect([database.visible('ledgerbus.a').length, database.visible('ledgerbus.b').length]).toEqual([0, 1])

    for (const next of [102, 103]) {
      const other = await open(double.url)
      expect((await other.readAll(position))[0]).toMatchObject({ stream: 'b', revision: 2 })
      expect((await follower(other).next()).value[0]).toMatchObject({ stream: 'b', revision: 2 })
      expect(await other.append('a', next, records(1))).toMatchObject({ kind: 'appended' })
      await other.dropPrefix('a', 200)
      database.scavenge()
    }
  })

  test("is finished by the next call if it was interrupted, and keeps the stream's other settings", async () => {
    const { double, database, ledger } = await startLedger({}, SHORT_TIMEOUT)
    await ledger.append('a', NO_STREAM, records(3))
    database.append('$$ledgerbus.a', 'any', [proposed('$metadata', { $acl: { $r: 'auditors' } })])
    double.faults.push(...Array(100).fill({ on: /^\$\$/, answer: 'busy' }))
    await expect(ledger.dropPrefix('a', 2)).rejects.toThrow('not answering')
    double.faults.length = 0
    await ledger.dropPrefix('a', 2)
    expect(database.settingsOf('ledgerbus.a')).toEqual({ $acl: { $r: 'auditors' }, $tb: 2 })
  })
})

describe('opening', () => {
  const refusalOf = (url, options?) =>
    open(url, options).then(
      () => expect.fail('It opened'),
      (error) => {
        expect(error.name).toBe('OperatorError')
        expect(inspect(error, { depth: 10 })).not.toContain('sesame')
        return error.message
      },
    )

  test.each([
    ['kurrentdb://admin:sesame@127.0.0.1:1', 'must begin with esdb://'],
    ['esdb://admin:sesame', 'HOST or HOST:PORT'],
    ['esdb://admin:sesame@127.0.0.1:1/orders', 'no path'],
    ['esdb://sesame@127.0.0.1:1', 'no password'],
    ['esdb://admin:sesame%@127.0.0.1:1', '%25'],
    ['esdb://127.0.0.1:1?password=sesame', 'It takes prefix, tls'],
    ['esdb://127.0.0.1:1?throwOnAppendFailure=false', 'does not take'],
    ['esdb://admin:sesame@127.0.0.1:1?tls=maybe', 'true or false'],
    ['esdb://admin:sesame@127.0.0.1:1?prefix=a-b', 'letters, digits and underscores'],
  ])('%s is refused', async (url, problem) => {
    expect(await refusalOf(url)).toContain(problem)
  })

  test.each(['esdb', 'esdb+discover'])('an unreachable server is named, with %s', async (scheme) => {
    const double = await startDouble()
    double.stop()
    const server = `${scheme}://127.0.0.1:${double.port}`
    const url = `${server.replace('//', '//admin:sesame@')}?tls=false&maxDiscoverAttempts=1&discoveryInterval=1`
    expect(await refusalOf(url, SHORT_TIMEOUT)).toContain(`${server} is not answering`)
  })

  test('over TLS the right password is let in, and a wrong one is told so', async () => {
    const { cert, private: key } = await generate([{ name: 'commonName', value: 'ledgerbus test' }], {
      keyType: 'ec',
      algorithm: 'sha256',
      extensions: [{ name: 'subjectAltName', altNames: [{ type: 2, value: 'localhost' }] }],
    })
    const file = join(scratchFolder(), 'ca.pem')
    writeFileSync(file, cert)
    const double = await startDouble({ tls: { key, cert }, login: 'admin:open:@/?sesame' })
    const urlWith = (password) => `esdb://admin:${password}@localhost:${double.port}?tlsCAFile=${file}`

    expect(await refusalOf(urlWith('sesame'))).toContain('Check the user and password')
    const ledger = await open(urlWith(encodeURIComponent('open:@/?sesame')))
    await ledger.append('a', NO_STREAM, records(1))
    expect(labels((await follower(ledger).next()).value)).toEqual([0])
  })

  test.each([
    [{ version: 3 }, 'has format 3'],
    ['anything', "another program's"],
  ])('a format of %j is refused untouched', async (format, problem) => {
    const double = await startDouble()
    double.database.append('ledgerbus:format', 'any', [proposed('LedgerFormatChosen', format)])
    expect(await refusalOf(double.url)).toContain(problem)
    expect(double.appends).toEqual([])
  })

  test('a server that is too old is refused', async () => {
    expect(await refusalOf((await startDouble({ hasPositions: false })).url)).toContain('22.10 or later')
  })

  test('a reader creates nothing and writes nothing', async () => {
    const double = await startDouble()
    expect(await refusalOf(double.url, { readOnly: true })).toContain('no ledger with the prefix ledgerbus')
    expect(double.appends).toEqual([])
    await open(double.url)
    const reader = await open(double.url, { readOnly: true })
    for (const write of [reader.append('a', NO_STREAM, records(1)), reader.dropPrefix('a', 1), reader.startAt('a', 1)])
      await expect(write).rejects.toThrow('read-only')
  })
})
