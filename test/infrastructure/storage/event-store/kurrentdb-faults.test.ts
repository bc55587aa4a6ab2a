import { setImmediate as nextTurn } from 'node:timers/promises'
import { setFlagsFromString } from 'node:v8'
import { runInNewContext } from 'node:vm'
import { jsonEvent } from '@eventstore/db-client'
import { describe, expect, onTestFinished, test, vi } from 'vitest'
import { parseAddress } from '../../../../infrastructure/storage/event-store/kurrentdb/address.js'
import { createClient } from '../../../../infrastructure/storage/event-store/kurrentdb/client.js'
import { TIMEOUT_MS } from '../../../../infrastructure/storage/event-store/kurrentdb/connection.js'
import { NO_STREAM } from '../../../../infrastructure/storage/event-store/event-store.js'
import { connectTo } from '../../../../infrastructure/storage/event-store/remote-ledger.js'
import { locate } from '../../../../infrastructure/storage/location.js'
import { everything, follower, labels, record, records } from './contract.js'
import { proposed } from './kurrentdb/database.js'
import { SHORT_TIMEOUT, open, startDouble, startLedger } from './kurrentdb/servers.js'

const take = async (pages, count) => {
  const taken = []
  while (taken.length < count) taken.push(...(await pages.next()).value)
  return taken
}
const followed = (ledger, afterPosition = 0n) => {
  const controller = new AbortController()
  onTestFinished(() => controller.abort())
  return follower(ledger, afterPosition, controller.signal)
}
/** What the server sent before has then arrived. */
const roundTrip = (ledger) => ledger.read('none', 0, 1)
const chatter = (database, count) =>
  database.append(
    'theirs-1',
    'any',
    Array.from({ length: count }, () => proposed('Chatted', {})),
  )

describe.each(['batch', 'plain'])('on the %s path', (path) => {
  const settings = { batchAppend: path === 'batch' }

  test.each([
    ['silence', true],
    ['silence', false],
    ['hang-up', true],
    ['timeout', true],
    ['unavailable', true],
    ['busy', false],
  ] as const)('after %s (written: %s) the same append is resent, ahead of later ones', async (answer, written) => {
    const { double, ledger } = await startLedger(settings, SHORT_TIMEOUT)
    double.faults.push({ answer, written })
    const results = await Promise.all([
      ledger.append('a', NO_STREAM, records(2)),
      ledger.append('b', NO_STREAM, [record('b')]),
      ledger.append('a', 1, [record('a')]),
    ])

    const all = await everything(ledger)
    expect(labels(all)).toEqual([0, 1, 'b', 'a'])
    expect(results).toEqual(all.slice(1).map(({ position }) => ({ kind: 'appended', position })))
    const [sent, resent] = double.appends.filter(({ stream }) => stream === 'ledgerbus.a')
    expect(resent).toEqual({ ...sent, path })
  })

  test('a limit below the default is named, and not tried again', async () => {
    const { double, database, ledger } = await startLedger(settings)
    database.maxAppendSize = 1000
    await expect(ledger.append('a', NO_STREAM, records(1, 2000))).rejects.toThrow(/only 1000 bytes.*MaxAppendSize/)
    expect(double.appends.filter(({ stream }) => stream === 'ledgerbus.a')).toHaveLength(1)
    expect(await ledger.append('a', NO_STREAM, records(1))).toMatchObject({ kind: 'appended' })
  })

  test('a stream that someone has tombstoned is named', async () => {
    const { database, ledger } = await startLedger(settings)
    database.tombstone('ledgerbus.a')
    await expect(ledger.append('a', NO_STREAM, records(1))).rejects.toThrow('ledgerbus.a was deleted')
    await expect(ledger.read('a', 0, 1)).rejects.toThrow('ledgerbus.a was deleted')
    expect(await ledger.readAll(0n)).toEqual([])
  })
})

describe('appending', () => {
  test('a commit may take the two seconds that the server allows it', async () => {
    const { double, ledger } = await startLedger({}, { timeoutMs: TIMEOUT_MS })
    vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout', 'performance'] })
    onTestFinished(() => void vi.useRealTimers())
    let replicate
    double.faults.push({ answer: new Promise((resolve) => (replicate = resolve)) })
    const appending = ledger.append('a', NO_STREAM, records(1))
    await double.until(() => double.appends.at(-1).stream === 'ledgerbus.a')
    vi.advanceTimersByTime(2000)
    await nextTurn()
    vi.useRealTimers()
    replicate()
    expect(await appending).toMatchObject({ kind: 'appended' })
    // The server would not have answered a resend.
    expect(double.appends.filter(({ stream }) => stream === 'ledgerbus.a')).toHaveLength(1)
  })

  test("a node whose clock is a year behind the server's can append", async () => {
    const { double, ledger } = await startLedger({}, SHORT_TIMEOUT)
    double.aheadMs = 366 * 86_400_000
    expect(await ledger.append('a', NO_STREAM, records(1))).toMatchObject({ kind: 'appended' })
  })

  test('of two nodes that append the very same record, only one is told that it won', async () => {
    const { double, ledger } = await startLedger()
    const other = await open(double.url)
    const results = await Promise.all([ledger, other].map((each) => each.append('a', NO_STREAM, records(1))))
    expect(results.map(({ kind }) => kind).sort()).toEqual(['appended', 'conflict'])
  })

  test('a conflict is reported only once the winner can be read', async () => {
    const { database, ledger } = await startLedger({}, SHORT_TIMEOUT)
    await ledger.append('a', NO_STREAM, records(1))
    const visible = vi.spyOn(database, 'visible').mockReturnValue(undefined)
    await expect(ledger.append('a', NO_STREAM, records(1))).rejects.toThrow('has not committed')
    visible.mockReset().mockReturnValueOnce(undefined)
    expect(await ledger.append('a', NO_STREAM, records(1))).toEqual({ kind: 'conflict', actualRevision: 0 })
  })

  test("an append survives the end of another ledger's batch stream, which makes the client forget it", async () => {
    const [{ double, ledger }, other] = await Promise.all([startLedger(), startLedger()])
    let answer
    double.faults.push({ answer: new Promise((resolve) => (answer = resolve)) })
    const appending = ledger.append('a', NO_STREAM, records(1))
    await double.until(() => double.appends.at(-1).stream === 'ledgerbus.a')
    await other.ledger.close()
    answer()
    expect(await appending).toMatchObject({ kind: 'appended' })
    expect(await everything(ledger)).toHaveLength(1)
  })

  test('the late answer to an append that the client has forgotten does not end the process', async () => {
    const double = await startDouble()
    const [client, other] = [createClient(parseAddress(double.url)), createClient(parseAddress(double.url))]
    onTestFinished(() => client.end())
    const append = ({ api }, stream) => api.appendToStream(stream, jsonEvent({ type: 'Noted', data: {} }))
    await append(other, 'other')
    let answer
    double.faults.push({ answer: new Promise((resolve) => (answer = resolve)) })
    const forgotten = expect(append(client, 'late')).rejects.toThrow('Cancelled')
    await double.until(() => double.appends.length === 2)
    await other.end()
    await forgotten
    answer()
    expect(await append(client, 'next')).toMatchObject({ success: true })
  })

  test("a node's lease does not wait behind its other appends", async () => {
    const double = await startDouble()
    const ledger = await connectTo(locate(double.url), {})
    onTestFinished(() => ledger.close())
    double.faults.push(...Array(100).fill({ on: /^ledgerbus\.a$/, answer: 'busy' }))
    const held = ledger.append('a', NO_STREAM, [record('held')])
    await ledger.append('nodes', NO_STREAM, [record('lease')])
    double.faults.length = 0
    await held
    expect(labels(await everything(ledger))).toEqual(['lease', 'held'])
  })

  test('a follower node sends the ledger to the leader', async () => {
    const [leader, replica] = await Promise.all([startDouble(), startDouble()])
    replica.leader = leader
    const ledger = await open(replica.url)
    await ledger.append('a', NO_STREAM, records(1))
    expect(leader.database.visible('ledgerbus.a')).toHaveLength(1)
    expect(labels(await everything(ledger))).toEqual([0])
  })
})

describe('while the server is unavailable', () => {
  const absences = {
    stopped: [(double) => double.stop(), (double) => double.start()],
    frozen: [(double) => (double.isFrozen = true), (double) => (double.isFrozen = false)],
  }

  test.each(Object.keys(absences))('%s: calls fail, a follower waits, and all carry on after', async (name) => {
    const [leave, comeBack] = absences[name]
    const log = { info: vi.fn(), warn: vi.fn(), error: vi.fn() }
    const { double, ledger } = await startLedger({}, { ...SHORT_TIMEOUT, log })
    await ledger.append('a', NO_STREAM, [record('before')])
    const pages = followed(ledger)
    await take(pages, 1)
    const waiting = take(pages, 1)

    leave(double)
    const appends = records(50).map((each, index) => ledger.append('a', index, [each]))
    const calls = [...appends, ledger.lastPosition(), ledger.lastPosition(), ledger.read('a', 0, 1), ledger.readAll(0n)]
    const failures = (await Promise.allSettled(calls)).map(({ reason }) => reason)
    for (const { message } of failures) expect(message).toContain(`127.0.0.1:${double.port} is not answering`)
    // The fifty did not each wait their turn to fail.
    expect(new Set(failures.slice(0, 50)).size).toBe(1)
    expect(log.warn).toHaveBeenCalledOnce()

    await comeBack(double)
    const { position } = await ledger.append('a', 0, [record('after')])
    expect(labels(await waiting)).toEqual(['after'])
    expect(await ledger.lastPosition()).toBe(position)
    expect(log.info).toHaveBeenCalledOnce()
  })

  test('a read that is cut off is not taken for a complete one', async () => {
    const { double, ledger } = await startLedger()
    await ledger.append('a', NO_STREAM, records(1))
    const frozen = vi.spyOn(double.database, 'visible').mockImplementationOnce(() => {
      // The read is left open, until a failed append makes the adapter replace its client.
      const { call } = double.reads.at(-1)
      call.write = call.end = () => true
      double.faults.push({ answer: 'unavailable' })
      void ledger.append('b', NO_STREAM, records(1))
      return []
    })
    expect(labels(await ledger.read('a', 0, 1))).toEqual([0])
    expect(frozen.mock.calls.length).toBeGreaterThan(1)
  })
})

describe('after the server has been stopped', () => {
  /** Like a real restart, it takes long enough for the client to see its connection end. */
  const restart = async (double, database) => {
    double.stop()
    double.database = database
    await double.start()
    await roundTrip(await open(double.url))
  }

  describe.each([
    ['is shorter', 0],
    ['has grown past it again', 3],
  ])('and restored to a log that %s', (_, laterRecords) => {
    test.each([
      ['append', (ledger) => ledger.append('new', NO_STREAM, records(1))],
      ['dropPrefix', (ledger) => ledger.dropPrefix('a', 1)],
      ['follower', (ledger) => followed(ledger).next()],
    ])("a running node's %s is refused, and all that follows", async (_, call) => {
      const { double, database, ledger } = await startLedger({ batchAppend: false })
      await ledger.append('a', NO_STREAM, [record('backed up')])
      const backup = database.copy()
      await ledger.append('a', 0, [record('lost')])
      await restart(double, backup)
      if (laterRecords) await (await open(double.url)).append('a', 0, records(laterRecords, 100))
      const restored = [...backup.log]

      await expect(call(ledger)).rejects.toThrow('has lost records')
      await expect(ledger.lastPosition()).rejects.toThrow('has lost records')
      expect(backup.log).toEqual(restored)
    })
  })

  test('a record that the node only read counts as seen', async () => {
    const { double, database, ledger } = await startLedger()
    const backup = database.copy()
    await (await open(double.url)).append('a', NO_STREAM, records(1))
    await everything(ledger)
    await restart(double, backup)
    await expect(ledger.append('new', NO_STREAM, records(1))).rejects.toThrow('has lost records')
  })

  test('a record that retention has dropped is not taken for a lost one, and the check is made once', async () => {
    const { double, database, ledger } = await startLedger()
    await ledger.append('a', NO_STREAM, records(2))
    await (await open(double.url)).dropPrefix('a', 2)
    await restart(double, database)
    expect(await ledger.append('b', NO_STREAM, records(1))).toMatchObject({ kind: 'appended' })
    double.reads.length = 0
    await ledger.append('b', 0, records(1))
    expect(double.reads).toEqual([])
  })
})

describe('following', () => {
  test.each([true, false])(
    'the record after a scavenged one comes once (the server skips one: %s)',
    async (skipsOne) => {
      const { database, ledger } = await startLedger({ skipsOne })
      const { position } = await ledger.append('a', NO_STREAM, [record('scavenged')])
      await ledger.append('b', NO_STREAM, [record('next')])
      await ledger.append('a', 0, [record('last')])
      await ledger.dropPrefix('a', 1)
      database.scavenge()
      const pages = followed(ledger, position)
      const taken = []
      while (!taken.includes('last')) taken.push(...labels((await pages.next()).value))
      expect(taken).toEqual(['next', 'last'])
    },
  )

  test('a timeout that nothing else refers to ends a follower, even after garbage collection', async () => {
    const { ledger } = await startLedger()
    setFlagsFromString('--expose-gc')
    const next = follower(ledger, 0n, AbortSignal.timeout(100)).next()
    await nextTurn()
    runInNewContext('gc')()
    expect(await next).toMatchObject({ done: true })
  })

  const endings = {
    ends: (call) => call.end(),
    fails: (call) => call.emit('error', { code: 2, details: 'Consumer too slow' }),
    'is denied': (call) => call.emit('error', { code: 16, details: 'Unauthenticated' }),
  }

  test.each(Object.keys(endings))('no record is lost behind a checkpoint when a subscription %s', async (name) => {
    const { double, database, ledger } = await startLedger()
    const pages = followed(ledger)
    await ledger.append('a', NO_STREAM, [record('first')])
    await take(pages, 1)

    // These reach the client, checkpoints and all, while nothing takes them from it.
    await ledger.append('a', 0, records(10))
    chatter(database, 3000)
    await double.until(() => double.subscriptions[0].sent >= 15)
    await roundTrip(ledger)
    endings[name](double.subscriptions[0].call)
    await ledger.append('a', 10, [record('last')])
    expect(labels(await take(pages, 11))).toEqual([...Array(10).keys(), 'last'])
  })

  test("a new subscription starts at the last checkpoint, past other applications' events", async () => {
    const { double, database, ledger } = await startLedger()
    const waiting = take(followed(ledger), 1)
    await double.until(() => double.subscriptions[0]?.sent === 2)
    chatter(database, 3000)
    await double.until(() => double.subscriptions[0].sent === 4)
    await roundTrip(ledger)
    double.subscriptions[0].call.end()
    await double.until(() => double.subscriptions.length === 1)
    expect(database.indexAt(double.subscriptions[0].from)).toBeGreaterThan(2000)

    await ledger.append('a', NO_STREAM, records(1))
    expect(labels(await waiting)).toEqual([0])
  })

  test('a slow follower makes the server wait, and one that leaves cancels its call', async () => {
    const { double, ledger } = await startLedger()
    await ledger.append('a', NO_STREAM, records(1500))
    const pages = followed(ledger)
    const { value: first } = await pages.next()
    await everything(ledger)
    expect(double.subscriptions[0].sent - first.length).toBeLessThan(1000)

    await pages.return()
    await double.until(() => double.subscriptions.length === 0)
  })

  test('any number will do as a position to read after', async () => {
    const { ledger } = await startLedger()
    await ledger.append('a', NO_STREAM, records(3))
    const [, { position }] = await everything(ledger)
    expect(labels(await ledger.readAll(position - 1n))).toEqual([1, 2])
    expect(labels(await take(followed(ledger, position + 1n), 1))).toEqual([2])
    expect(await ledger.readAll(10n ** 12n)).toEqual([])
  })

  test("an event that someone else put in one of the ledger's streams is damage", async () => {
    const { database, ledger } = await startLedger()
    database.append('ledgerbus.a', 'any', [{ ...proposed('Noted', {}), data: Buffer.from('{ not JSON') }])
    for (const reading of [() => ledger.read('a', 0, 1), () => ledger.readAll(0n), () => followed(ledger).next()])
      await expect(reading()).rejects.toThrow(
        'Event 0 of the KurrentDB stream ledgerbus.a was not written by ledgerbus',
      )
  })
})

describe('the last position', () => {
  test("is never that of another ledger's, another application's or the server's own event", async () => {
    const { double, database, ledger } = await startLedger()
    const neighbour = await open(`${double.url}&prefix=ledgerbus2`)
    await neighbour.append('a', NO_STREAM, records(1))
    expect(await ledger.lastPosition()).toBe(0n)

    const { position } = await ledger.append('a', NO_STREAM, records(2))
    await ledger.startAt('b', 7)
    await ledger.dropPrefix('a', 1)
    await neighbour.append('a', 0, records(1))
    database.append('$ce-ledgerbus.a', 'any', [proposed('$>', '0@ledgerbus.a')])
    chatter(database, 600)
    expect(await ledger.lastPosition()).toBe(position)
    for (const seen of [await everything(ledger), await take(followed(ledger), 1)])
      expect(seen).toMatchObject([{ stream: 'a', revision: 1, position }])
    expect(await ledger.readAll(position)).toEqual([])
  })

  test('costs one read of one event once it has been found', async () => {
    const { double, database, ledger } = await startLedger()
    chatter(database, 100)
    await ledger.lastPosition()
    double.reads.length = 0
    await ledger.lastPosition()
    expect(double.reads.map(({ sent }) => sent)).toEqual([1])
  })

  test('is refused when the server has gone back to before it', async () => {
    const { database, ledger } = await startLedger()
    await ledger.append('a', NO_STREAM, records(2))
    database.log.pop()
    await expect(ledger.lastPosition()).rejects.toThrow('has lost records')
    await expect(ledger.append('b', NO_STREAM, records(1))).rejects.toThrow('has lost records')
  })
})
