import { hash } from 'node:crypto'
import { describe, expect, onTestFinished, test } from 'vitest'
import { erasedPayload } from '../../../../domain/event-sourcing/erased.js'
import { NO_STREAM } from '../../../../infrastructure/storage/event-store/event-store.js'
import type { EventStore, NewRecord, StoredRecord } from '../../../../infrastructure/storage/event-store/event-store.js'

export const record = (label: string | number, payloads: Uint8Array[] = []): NewRecord => ({
  type: 'Noted',
  body: JSON.stringify(label),
  payloads,
  hash: hash('sha256', String(label)),
})

export const records = (count: number, payloadBytes = 0) =>
  Array.from({ length: count }, (_, index) => record(index, payloadBytes ? [Buffer.alloc(payloadBytes, index)] : []))

export const labels = (page: StoredRecord[]) => page.map(({ body }) => JSON.parse(body))

const pagesOf = async (next: (last?: StoredRecord) => Promise<StoredRecord[]>) => {
  const pages: StoredRecord[][] = []
  for (let page = await next(); page.length > 0; page = await next(page.at(-1))) pages.push(page)
  return pages
}
const pagesOfAll = (ledger: EventStore) => pagesOf((last) => ledger.readAll(last?.position ?? 0n))
const pagesOfStream = (ledger: EventStore, stream: string) =>
  pagesOf((last) => ledger.read(stream, (last?.revision ?? NO_STREAM) + 1, 1_000_000))

export const everything = async (ledger: EventStore) => (await pagesOfAll(ledger)).flat()

export const follower = (ledger: EventStore, afterPosition = 0n, signal = new AbortController().signal) =>
  ledger.follow(afterPosition, signal)[Symbol.asyncIterator]()

type OpenEmpty = () => EventStore | Promise<EventStore>

const closedWithTest = (openEmpty: OpenEmpty) => async () => {
  const ledger = await openEmpty()
  onTestFinished(() => ledger.close())
  return ledger
}

/** The part of the contract to repeat for a store that has a second way to append. */
export const describeAppending = (name: string, openEmpty: OpenEmpty) => {
  const open = closedWithTest(openEmpty)

  describe(`${name}: appending`, () => {
    test('a record comes back exactly as it was given', async () => {
      const ledger = await open()
      const payloads = [[0, 255, 0], [], [0xc3, 0x28], []]
      const given = {
        ...record(
          '',
          payloads.map((bytes) => Uint8Array.from([9, ...bytes, 9]).subarray(1, -1)),
        ),
        body: '{ "b":9007199254740993, "a":"😀\\u0000" }',
      }
      const result = await ledger.append('a', NO_STREAM, [given])

      for (const [stored] of [await ledger.read('a', 0, 1), await ledger.readAll(0n)]) {
        expect(result).toEqual({ kind: 'appended', position: stored.position })
        expect(stored).toMatchObject({ stream: 'a', revision: 0, type: given.type, body: given.body, hash: given.hash })
        expect(stored.payloads.map((payload) => [...payload])).toEqual(payloads)
      }
    })

    test('each stream counts its own revisions, and positions rise across streams', async () => {
      const ledger = await open()
      await ledger.append('a', NO_STREAM, records(2))
      await ledger.append('A', NO_STREAM, records(1))
      const result = await ledger.append('a', 1, records(2))

      const all = await everything(ledger)
      expect(all.map(({ stream, revision }) => stream + revision)).toEqual(['a0', 'a1', 'A0', 'a2', 'a3'])
      all.forEach(({ position }, index) => expect(position).toBeGreaterThan(all[index - 1]?.position ?? 0n))
      expect(result).toEqual({ kind: 'appended', position: all[4].position })
    })

    test.each([NO_STREAM, 0, 2])('expecting revision %i of a stream at 1 conflicts', async (expected) => {
      const ledger = await open()
      await ledger.append('a', NO_STREAM, records(2))
      expect(await ledger.append('a', expected, records(3))).toEqual({ kind: 'conflict', actualRevision: 1 })
      expect(await everything(ledger)).toHaveLength(2)
    })

    test('expecting a revision of a stream that never had one conflicts', async () => {
      const ledger = await open()
      expect(await ledger.append('a', 0, records(1))).toEqual({ kind: 'conflict', actualRevision: NO_STREAM })
    })

    test('of rival appends one wins, and each loser can read it at once', async () => {
      const ledger = await open()
      const outcomes = await Promise.all(
        records(5).map(async (each) => {
          const { kind } = await ledger.append('a', NO_STREAM, [each])
          return { kind, seen: labels(await ledger.read('a', 0, 10)) }
        }),
      )
      const winner = outcomes.findIndex(({ kind }) => kind === 'appended')
      expect(outcomes.filter(({ kind }) => kind === 'conflict')).toHaveLength(4)
      expect(outcomes.map(({ seen }) => seen)).toEqual(Array(5).fill([winner]))
    })

    test('concurrent appends stay in one piece, and a conflict among them fails no other', async () => {
      const ledger = await open()
      const results = await Promise.all([
        ledger.append('a', NO_STREAM, records(3)),
        ledger.append('b', 7, records(3)),
        ledger.append('c', NO_STREAM, records(3)),
      ])
      expect(results.map(({ kind }) => kind)).toEqual(['appended', 'conflict', 'appended'])
      expect((await everything(ledger)).map(({ stream }) => stream).join('')).toMatch(/^(aaaccc|cccaaa)$/)
    })

    test('appends take effect in the order of the calls', async () => {
      const ledger = await open()
      await Promise.all(records(6).map((each, index) => ledger.append('ab'[index % 2], (index >> 1) - 1, [each])))
      expect(labels(await everything(ledger))).toEqual([0, 1, 2, 3, 4, 5])
    })

    test('closing finishes the appends in progress and refuses later ones', async () => {
      const ledger = await open()
      const appending = ledger.append('a', NO_STREAM, records(1))
      await ledger.close()
      expect(await appending).toMatchObject({ kind: 'appended' })
      await expect(ledger.append('a', 0, records(1))).rejects.toThrow('closed')
    })
  })
}

/** What every store must do. `openEmpty` gives a new ledger each time. */
export const describeLedgerContract = (name: string, openEmpty: OpenEmpty) => {
  const open = closedWithTest(openEmpty)
  describeAppending(name, openEmpty)

  describe(`${name}: reading`, () => {
    test('a stream is read from a revision, up to a limit', async () => {
      const ledger = await open()
      await ledger.append('a', NO_STREAM, records(5))
      expect(await ledger.read('a', 0, 0)).toEqual([])
      expect(labels(await ledger.read('a', 1, 2))).toEqual([1, 2])
      expect(labels(await ledger.read('a', 3, 10))).toEqual([3, 4])
      expect(await ledger.read('a', 5, 10)).toEqual([])
      expect(await ledger.read('b', 0, 10)).toEqual([])
    })

    test('the last position follows appends, and outlasts the record that had it', async () => {
      const ledger = await open()
      expect(await ledger.lastPosition()).toBe(0n)
      const { position } = await ledger.append('a', NO_STREAM, records(3))
      expect(await ledger.lastPosition()).toBe(position)
      await ledger.dropPrefix('a', 3)
      expect(await ledger.lastPosition()).toBe(position)
    })

    test('an erased payload keeps its hash and size, and two erasures of one record do not undo each other', async () => {
      const ledger = await open()
      const [a, b, c] = ['a', 'b', 'c'].map((text) => erasedPayload(hash('sha256', text), 1))
      await ledger.append('a', NO_STREAM, [record(0, [a, ...['b', 'c', 'd'].map((text) => Buffer.from(text))])])
      const stored = async () =>
        (await everything(ledger))[0].payloads.map((each) => each.erased ?? Buffer.from(each).toString())
      expect(await stored()).toEqual([a.erased, 'b', 'c', 'd'])
      if (!ledger.erasePayloads) return
      const erase = (revision, index, payload) =>
        ledger.erasePayloads([{ stream: 'a', revision, erased: new Map([[index, payload]]) }])
      await Promise.all([erase(0, 1, b), erase(0, 2, c), erase(1, 3, c)])
      expect(await stored()).toEqual([a.erased, b.erased, c.erased, 'd'])
    })

    test('pages are bounded in bytes, and together miss nothing', async () => {
      const ledger = await open()
      for (const [revision, each] of records(12, 500_000).entries()) await ledger.append('a', revision - 1, [each])

      for (const pages of [await pagesOfAll(ledger), await pagesOfStream(ledger, 'a')]) {
        expect(labels(pages.flat())).toEqual([...Array(12).keys()])
        expect(Math.max(...pages.map((page) => page.length))).toBeLessThanOrEqual(10)
      }
    })
  })

  describe(`${name}: following`, () => {
    test('a follower catches up from its position, then waits for more', async () => {
      const ledger = await open()
      await ledger.append('a', NO_STREAM, [record('seen'), record('old')])
      const [seen] = await ledger.readAll(0n)
      const pages = follower(ledger, seen.position)
      expect(labels((await pages.next()).value)).toEqual(['old'])

      const waiting = pages.next()
      await ledger.append('b', NO_STREAM, [record('new')])
      expect(labels((await waiting).value)).toEqual(['new'])
    })

    test('followers see every record once and in order while writers race', async () => {
      const ledger = await open()
      const follow = async () => {
        const seen: StoredRecord[] = []
        for await (const page of ledger.follow(0n, new AbortController().signal)) if (seen.push(...page) >= 60) break
        return seen
      }
      const write = async (stream: string) => {
        for (const [revision, each] of records(20).entries()) await ledger.append(stream, revision - 1, [each])
      }
      const [first, second] = await Promise.all([follow(), follow(), write('a'), write('b'), write('c')])
      expect(first).toEqual(await everything(ledger))
      expect(second).toEqual(first)
    })

    test('a waiting follower ends when its signal aborts, and the rest when the ledger closes', async () => {
      const ledger = await open()
      const controller = new AbortController()
      const aborted = follower(ledger, 0n, controller.signal).next()
      const other = follower(ledger).next()
      await ledger.readAll(0n)
      await ledger.readAll(0n)

      controller.abort()
      expect(await aborted).toMatchObject({ done: true })
      await ledger.close()
      expect(await other).toMatchObject({ done: true })
    })
  })

  describe(`${name}: dropping`, () => {
    test('only that prefix of that stream goes, however often it is dropped', async () => {
      const ledger = await open()
      await ledger.append('b', NO_STREAM, [record('other')])
      await ledger.append('a', NO_STREAM, records(522))
      for (const beforeRevision of [520, 520, 3]) {
        await ledger.dropPrefix('a', beforeRevision)
        expect((await ledger.read('a', 0, 10)).map(({ revision }) => revision)).toEqual([520, 521])
        expect(labels(await everything(ledger))).toEqual(['other', 520, 521])
      }
    })

    test('revisions and positions carry on after everything is dropped', async () => {
      const ledger = await open()
      await ledger.append('a', NO_STREAM, records(3))
      const { position } = (await everything(ledger))[2]
      await ledger.dropPrefix('a', 100)
      expect(await everything(ledger)).toEqual([])

      expect(await ledger.append('a', NO_STREAM, records(1))).toEqual({ kind: 'conflict', actualRevision: 2 })
      await ledger.append('a', 2, records(1))
      expect(await ledger.readAll(position)).toMatchObject([{ stream: 'a', revision: 3 }])
    })

    test('a new stream can start past 0, and no other stream is moved', async () => {
      const ledger = await open()
      await ledger.append('old', NO_STREAM, records(1))
      for (const revision of [5, 9]) for (const stream of ['old', 'new']) await ledger.startAt(stream, revision)

      expect(await ledger.append('new', NO_STREAM, records(1))).toEqual({ kind: 'conflict', actualRevision: 4 })
      await ledger.append('new', 4, records(1))
      await ledger.append('old', 0, records(1))
      expect((await everything(ledger)).map(({ stream, revision }) => stream + revision)).toEqual([
        'old0',
        'new5',
        'old1',
      ])
    })

    test('dropping from a stream that never had a record does not start it', async () => {
      const ledger = await open()
      await ledger.dropPrefix('a', 5)
      expect(await ledger.append('a', NO_STREAM, records(1))).toMatchObject({ kind: 'appended' })
    })
  })
}

/** What a store that several nodes share must do besides. `prepare` gives a way to open one new ledger many times. */
export const describeSharedLedgerContract = (name: string, prepare) => {
  const openMany = async (count: number): Promise<EventStore[]> => {
    const open = await prepare()
    const ledgers = await Promise.all(Array.from({ length: count }, () => open()))
    onTestFinished(async () => void (await Promise.all(ledgers.map((ledger) => ledger.close()))))
    return ledgers
  }

  describe(`${name}: sharing`, () => {
    test('what one has appended, another sees at once', async () => {
      const [one, other] = await openMany(2)
      for (const [revision, each] of records(10).entries()) {
        const { position } = await one.append('a', revision - 1, [each])
        expect(await other.lastPosition()).toBe(position)
        expect(await other.read('a', revision, 1)).toMatchObject([{ position }])
      }
    })

    test('of rivals that start and append together one wins, and each loser can read it at once', async () => {
      const ledgers = await openMany(4)
      const outcomes = await Promise.all(
        ledgers.map(async (ledger, index) => ({
          ...(await ledger.append('a', NO_STREAM, [record(index)])),
          seen: labels(await ledger.read('a', 0, 10)),
        })),
      )
      const winner = outcomes.findIndex(({ kind }) => kind === 'appended')
      expect(outcomes.filter(({ actualRevision }) => actualRevision === 0)).toHaveLength(3)
      expect(outcomes.map(({ seen }) => seen)).toEqual(Array(4).fill([winner]))
    })

    test('of a first append and a later start that race, exactly one takes effect', async () => {
      const [one, other] = await openMany(2)
      const written = []
      for (const [stream, [first, second]] of Object.entries({ a: [one, one], b: [one, other], c: [other, one] })) {
        const starting = first.startAt(stream, 1)
        const [result] = await Promise.all([second.append(stream, NO_STREAM, records(1)), starting])
        if (result.kind === 'appended') written.push(stream)
        else expect(result.actualRevision).toBe(0)
        expect(await first.read(stream, 0, 10)).toHaveLength(result.kind === 'appended' ? 1 : 0)
      }
      const { position } = await one.append('z', NO_STREAM, records(1))
      await one.startAt('fenced', 1)
      expect(await other.append('fenced', NO_STREAM, records(1))).toEqual({ kind: 'conflict', actualRevision: 0 })
      expect((await everything(other)).map(({ stream }) => stream)).toEqual([...written, 'z'])
      expect(await other.lastPosition()).toBe(position)
    })

    test('while all write, each follower sees the one order, with every append in one piece', async () => {
      const ledgers = await openMany(3)
      const follow = async (ledger: EventStore) => {
        const seen: StoredRecord[] = []
        for await (const page of ledger.follow(0n, new AbortController().signal)) if (seen.push(...page) >= 270) break
        return seen
      }
      const write = async (ledger: EventStore, index: number) => {
        for (let revision = -1; revision < 89; revision += 3) await ledger.append(`s${index}`, revision, records(3, 9))
      }
      const [followed] = await Promise.all([Promise.all(ledgers.map(follow)), ...ledgers.map(write)])
      const all = await everything(ledgers[0])
      expect(followed).toEqual([all, all, all])
      expect(all.map(({ stream }) => stream).join('')).toMatch(/^((s\d)\2\2){90}$/)
    })

    test('what one drops is gone for another, whose revisions carry on', async () => {
      const [one, other] = await openMany(2)
      await one.append('a', NO_STREAM, records(3))
      await Promise.all([one.dropPrefix('a', 1), other.dropPrefix('a', 2)])
      expect(labels(await one.read('a', 0, 10))).toEqual([2])
      expect(await other.append('a', NO_STREAM, records(1))).toEqual({ kind: 'conflict', actualRevision: 2 })
    })
  })
}
