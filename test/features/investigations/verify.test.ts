import { cpSync, mkdtempSync, readdirSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import Database from 'better-sqlite3'
import { afterAll, beforeAll, describe, expect, test } from 'vitest'
import { closeLedger, openLedger } from '../../../infrastructure/storage/open-ledger.js'
import { inspectLedger } from '../../../infrastructure/queries/ledger-inspector.js'
import { unframe } from '../../../infrastructure/storage/event-store/payloads.js'
import { hashOf } from '../../../infrastructure/storage/event-store/record-format.js'
import { digestOf } from '../../../projections/laws/digest.js'
import { run } from '../../e2e/processes.js'
import { dataFilter, DAY, HOUR, numbers, openScene, SECOND, startScene } from '../../support/scene.js'

const root = mkdtempSync(join(tmpdir(), 'ledgerbus-verify-'))
afterAll(() => rmSync(root, { recursive: true }))

const original = join(root, 'original')
let digest, events, deliveries, subscriber, nowMs

// Three days old, so that it has been cut, and so that a forged cut has old times to claim.
beforeAll(async () => {
  const books = await openLedger(original)
  const scene = await openScene(books)
  const only = (kind) => ({ FilterConfiguration: dataFilter({ kind: [kind] }) })
  const { id, update } = await scene.subscribe(only('a'))
  await scene.publish({ kind: 'a' })
  await scene.clock.advance(3 * DAY)
  await scene.publish({ kind: 'a' }, { kind: 'b' })
  await update(only('b'))
  await scene.publish({ kind: 'a' }, { kind: 'b' })
  await scene.subscribe({ StartingPosition: 'POINT_IN_TIME', PointInTimeConfiguration: { PointType: 'HORIZON' } })
  await scene.clock.advance(SECOND)
  await scene.publish({ kind: 'b' })
  ;[events, deliveries, subscriber] = [`events-${scene.busId}`, `deliveries-${scene.busId}`, `subscriber-${id}`]
  nowMs = scene.clock.nowMs()
  await scene.close()
  await closeLedger(books)
  digest = (await verified(original)).digest
})

const verified = async (folder, request = {}) => {
  const ledger = await inspectLedger(folder)
  return ledger.verify(request).finally(ledger.close)
}

/** A copy of the ledger, changed by someone who has its files. */
const tampered = (change, { file = 'ledger.db', keepProjections = file !== 'ledger.db' } = {}) => {
  const folder = mkdtempSync(join(root, 'copy-'))
  cpSync(original, folder, { recursive: true })
  if (!keepProjections) rmSync(join(folder, 'projections.db'))
  const db = new Database(join(folder, file))
  db.pragma('synchronous = OFF')
  const blamed = typeof change === 'string' ? void db.exec(change) : change(db)
  db.close()
  return { folder, blamed }
}

const rowsOf = (db, where = 'true') => db.prepare(`SELECT * FROM records WHERE ${where} ORDER BY position`).all()
const placeOf = ({ stream, revision, position }) => ({ stream, revision, position: String(position) })
const bodyOf = (row) => JSON.parse(row.body)

const rehash = (db) => {
  const hashes = new Map(
    rowsOf(db, "type = 'StreamCut'").map((row) => [bodyOf(row).data.stream, bodyOf(row).data.lastHash]),
  )
  for (const row of rowsOf(db)) {
    hashes.set(row.stream, hashOf({ ...row, payloads: unframe(row.payloads) }, hashes.get(row.stream) ?? ''))
    db.prepare('UPDATE records SET hash = ? WHERE position = ?').run(hashes.get(row.stream), row.position)
  }
}

/** Changes the data of the first record of a type, hashes and all. */
const forged = (type, change) => (db) => {
  const [row] = rowsOf(db, `type = '${type}'`)
  const body = bodyOf(row)
  change(body.data)
  db.prepare('UPDATE records SET body = ? WHERE position = ?').run(JSON.stringify(body), row.position)
  rehash(db)
  return placeOf(row)
}

const append = (db, stream, type, data) => {
  const revision = rowsOf(db, `stream = '${stream}'`).length
  const body = JSON.stringify({ version: 1, timeMs: nowMs, cause: 'test', data })
  db.prepare("INSERT INTO records VALUES (NULL, ?, ?, ?, '', ?, x'')").run(stream, revision, type, body)
  rehash(db)
  return placeOf(rowsOf(db).at(-1))
}

/** Deletes what is left of a stream, and records a cut for it. */
const hidden = (db, stream, members = {}) => {
  const last = rowsOf(db, `stream = '${stream}'`).at(-1)
  db.exec(`DELETE FROM records WHERE stream = '${stream}'`)
  const cut = { stream, beforeRevision: last.revision + 1, lastHash: last.hash, lastTimeMs: bodyOf(last).timeMs }
  return append(db, 'retention', 'StreamCut', { ...cut, ...members })
}

const swap = (db, a, b) => {
  const move = db.prepare('UPDATE records SET position = ? WHERE position = ?')
  for (const [to, from] of [
    [-1, a.position],
    [a.position, b.position],
    [b.position, -1],
  ])
    move.run(to, from)
}

test('a sound ledger passes, says what it could not check, and is left as it is', async () => {
  const before = readdirSync(original)
  expect(await verified(original)).toMatchObject({
    ok: true,
    digest,
    checked: { busEvents: 5, matches: 8, filterChanges: 1, cuts: 2 },
    agedOut: [{ stream: events, records: 1 }, { stream: deliveries }],
    uncheckedLaws: ['digest-still-holds', 'everything-ends', 'explain-agrees-with-targets'],
    unchecked: expect.arrayContaining([expect.stringMatching(/^Only internal consistency/)]),
  })
  expect(await verified(original, { digest })).toMatchObject({ ok: true, againstDigest: true })
  expect(readdirSync(original)).toEqual(before)
})

describe('a bad record is named, and none of its consequences', () => {
  const second = (db) => rowsOf(db, `stream = '${events}'`)[1]
  const edited = (assignment) => (db) => {
    db.exec(`UPDATE records SET ${assignment} WHERE position = ${second(db).position}`)
    return placeOf(second(db))
  }
  const deleted = (where) => (db) => {
    const [{ stream, revision, position }] = rowsOf(db, where())
    db.exec(`DELETE FROM records WHERE position = ${position}`)
    return { stream, revision }
  }
  const swapped = (where) => (db) => {
    const [a, b] = rowsOf(db, where())
    swap(db, a, b)
    return placeOf({ ...a, position: b.position })
  }

  test.each([
    ['an edited body', 'hashes-chain', edited("body = replace(body, 'json', 'yaml')")],
    ['an edited payload', 'hashes-chain', edited(`payloads = CAST(replace(payloads, '"a"', '"c"') AS BLOB)`)],
    ['an edited hash', 'hashes-chain', edited("hash = 'f' || hash")],
    ['a deleted publish', 'causes-come-first', deleted(() => `stream = '${events}'`)],
    ['a deleted attempt', 'hashes-chain', deleted(() => "type = 'DeliveryAttemptsSucceeded'")],
    ['half an update', 'causes-come-first', deleted(() => "type = 'SubscriberFiltersChanged'")],
    ['two records of a stream swapped', 'hashes-chain', swapped(() => `stream = '${events}'`)],
    [
      'a match before its publish',
      'causes-come-first',
      swapped(() => `type IN ('BusEventsPublished', 'BusEventsMatched')`),
    ],
    ['a match left out', 'matches-follow-filters', forged('BusEventsMatched', (data) => (data.matches = []))],
    [
      'a match made up',
      'matches-follow-filters',
      forged('BusEventsMatched', ({ matches }) => matches[0].sequences.push(101)),
    ],
    [
      'a replay that passed over an event',
      'matches-follow-filters',
      forged('HistoryMatched', ({ matches }) => matches.pop()),
    ],
    [
      'an attempt at a miss',
      'ends-at-most-once',
      forged('DeliveryAttemptsSucceeded', ({ attempts }) => attempts[0].sequence++),
    ],
    [
      'a first attempt hidden',
      'attempts-within-limit',
      forged('DeliveryAttemptsSucceeded', ({ attempts }) => attempts[0].number++),
    ],
    [
      'a revision applied wrongly',
      'updates-apply-in-place',
      forged('SubscriberRevisionApplied', (data) => (data.state = 'stopped')),
    ],
    ['a filter version skipped', 'resubmission-is-free', forged('SubscriberFiltersChanged', (data) => data.version++)],
    ['an unreadable record', 'hashes-chain', forged('SubscriberFiltersChanged', (data) => delete data.filters)],
    [
      'a record that cannot be projected',
      'causes-come-first',
      (db) => append(db, 'subscriber-x', 'SubscriberStopped', {}),
    ],
    ['a premature cut', 'only-aged-records-go', (db) => hidden(db, events)],
    ['a backdated cut', 'only-aged-records-go', (db) => hidden(db, events, { lastTimeMs: nowMs - 2 * DAY })],
    ['a cut of what is kept for ever', 'only-aged-records-go', (db) => hidden(db, subscriber)],
  ])('%s', async (_, law, change) => {
    const { folder, blamed } = tampered(change)
    const { ok, digest, firstBad, findings } = await verified(folder)
    expect(findings).toEqual([firstBad])
    expect({ ok, digest, firstBad }).toEqual({
      ok: false,
      digest: null,
      firstBad: { law, cause: expect.any(String), ...blamed },
    })
  })

  test('an update that is moved to before events that were matched without it', async () => {
    const { folder } = tampered((db) => {
      db.exec(`UPDATE records SET position = 10 * position + 1000;
        UPDATE records SET position = ${rowsOf(db, `stream = '${events}'`)[0].position * 10 + 995} + revision
        WHERE stream = '${subscriber}' AND revision > 0`)
    })
    expect((await verified(folder)).firstBad).toMatchObject({ law: 'updates-apply-in-place', stream: deliveries })
  })

  test('garbled payloads, which the store itself cannot read', async () => {
    const { folder } = tampered(edited("payloads = x'ff'"))
    expect((await verified(folder)).verdict).toContain(`${events} at revision 2`)
  })
})

describe('verify goes on after a fault', () => {
  const damaged = (db, row) => {
    db.prepare(`UPDATE records SET body = replace(body, '"timeMs":1', '"timeMs":2') WHERE position = ?`).run(
      row.position,
    )
    return { law: 'hashes-chain', cause: expect.any(String), ...placeOf(row) }
  }

  test('whichever record is damaged, it is the only finding', async () => {
    const db = new Database(join(tampered('').folder, 'ledger.db'))
    const firstOfEachType = rowsOf(db, 'position IN (SELECT min(position) FROM records GROUP BY type)')
    db.close()
    for (const row of firstOfEachType) {
      const { folder, blamed } = tampered((db) => damaged(db, row), { keepProjections: true })
      expect((await verified(folder, { digest })).findings).toEqual([blamed])
    }
  })

  test('each damaged record is named, also in one stream', async () => {
    const { folder, blamed } = tampered((db) => rowsOf(db, `stream = '${events}'`).map((row) => damaged(db, row)))
    expect(await verified(folder)).toMatchObject({
      verdict: expect.stringContaining('with 3 faults'),
      findings: blamed,
      hasMoreFindings: false,
      unchecked: expect.arrayContaining([expect.stringContaining('only hashes were checked')]),
    })
  })

  test('different laws are broken for one subscriber, and one of them twice', async () => {
    const { folder } = tampered((db) => {
      db.exec(
        `UPDATE records SET body = replace(body, '"number":1', '"number":2') WHERE body LIKE '%${subscriber.slice(11)}%'`,
      )
      forged('HistoryMatched', ({ matches }) => matches.pop())(db)
    })
    expect((await verified(folder)).findings).toMatchObject([
      { law: 'attempts-within-limit', repeats: 1 },
      { law: 'matches-follow-filters' },
    ])
    const { stdout, status } = await run(['verify', '--ledger', folder])
    expect(stdout).toMatch(/attempts-within-limit[^]*1 later record[^]*matches-follow-filters/)
    expect(status).toBe(1)
  })

  test('it stops at a hundred findings', async () => {
    const { folder } = tampered((db) => {
      for (const n of numbers(101))
        db.exec(`INSERT INTO records VALUES (NULL, 'refusals', ${n}, 'CallRefused', '', '{}', x'')`)
    })
    expect(await verified(folder)).toMatchObject({ findings: { length: 100 }, hasMoreFindings: true })
  })
})

test('the 25th change of filters must be refused, and no earlier one', async () => {
  const scene = await startScene()
  const { update, id, SubscriberArn } = await scene.subscribe()
  const change = (n) => update({ FilterConfiguration: dataFilter({ n: [n] }) })
  const record = (scene, stream, event) =>
    scene.runtime.context.transact(stream, { cause: 'test' }, () => ({ _tag: 'Right', right: [event] }))
  for (const n of numbers(24)) await change(n)
  await expect(change(24)).rejects.toThrow('FILTER_CHANGE_LIMIT_EXCEEDED')
  expect(await scene.inspector.verify({})).toMatchObject({ ok: true, checked: { filterChanges: 24 } })
  await record(scene, `subscriber-${id}`, { type: 'SubscriberFiltersChanged', filters: [], version: 26 })
  expect((await scene.inspector.verify({})).verdict).toMatch(/though the quota was used up/)

  const other = await startScene()
  await record(other, 'refusals', { ...(await scene.eventsOf('CallRefused'))[0], resource: SubscriberArn })
  expect((await other.inspector.verify({})).verdict).toMatch(/though the quota was not used up/)
})

describe('saved projections', () => {
  const table = (name) => `id IN (SELECT id FROM names WHERE name LIKE '${name}')`

  test.each([
    [
      'edited',
      `UPDATE entries SET value = replace(value, 'RUNNING', 'STOPPED') WHERE ${table('subscribers')}`,
      /STOPPED.*RUNNING/,
    ],
    ['emptied', `DELETE FROM entries WHERE ${table('mentions/%')}`, /mentions.* hold nothing/],
    [
      'added to',
      "INSERT INTO names VALUES (999, 'ready/x', 0); INSERT INTO entries VALUES (999, 7, '{}')",
      /7 in the table ready/,
    ],
    ['garbled', `UPDATE entries SET value = '{' WHERE ${table('buses')}`, /cannot be read/],
  ])('fail when they are %s', async (_, sql, cause) => {
    const { firstBad } = await verified(tampered(sql, { file: 'projections.db' }).folder)
    expect(firstBad).toEqual({ law: 'rebuild-equals-live', cause: expect.stringMatching(cause) })
  })

  test('give away a ledger that has lost its end', async () => {
    const { folder } = tampered("DELETE FROM records WHERE type = 'ServerStopped'", { keepProjections: true })
    expect((await verified(folder)).firstBad).toMatchObject({
      law: 'rebuild-equals-live',
      stream: 'server',
      revision: 1,
    })
  })
})

describe('a digest', () => {
  test.each([
    ['rewritten configuration', forged('ApiDestinationCreated', (data) => (data.endpoint = 'https://other.test'))],
    ['a rewritten attempt', forged('DeliveryAttemptsSucceeded', ({ attempts }) => (attempts[0].status = 204))],
    [
      'a ledger cut short',
      "DELETE FROM records WHERE position >= (SELECT max(position) FROM records WHERE stream LIKE 'events-%')",
    ],
    ['a stream deleted whole', "DELETE FROM records WHERE stream LIKE 'destination-%'"],
    [
      'recent records behind cuts that agree with each other',
      (db) => {
        const carried = { settledMs: 0, matchedBeforeSequence: 400, progress: [] }
        hidden(db, deliveries, { lastTimeMs: nowMs - 2 * DAY - HOUR, carried })
        hidden(db, events, { lastTimeMs: nowMs - 2 * DAY })
      },
    ],
  ])('alone gives away %s', async (_, change) => {
    const { folder } = tampered(change)
    expect((await verified(folder)).firstBad).toBeUndefined()
    expect(await verified(folder, { digest })).toMatchObject({ ok: false, firstBad: { law: 'digest-still-holds' } })
  })

  test('holds for other positions, and for a copy with custody records', async () => {
    const { folder } = tampered((db) => {
      db.exec('UPDATE records SET position = position + 1000')
      append(db, 'custody', 'LedgerImported', {})
    })
    expect(await verified(folder, { digest })).toMatchObject({ ok: true, digest })
  })

  test('passes a ledger that grew, and reports what has aged out since', async () => {
    const scene = await startScene()
    await scene.publish(1)
    const { digest } = await scene.inspector.verify({})
    await scene.publish(2)
    await scene.subscribe()
    expect(await scene.inspector.verify({ digest })).toMatchObject({ ok: true, agedOut: [], unchecked: [] })
    await scene.clock.advance(DAY + 2 * HOUR)
    const agedOut = [{ stream: `events-${scene.busId}`, records: 2, pastDigest: true }]
    expect(await scene.inspector.verify({ digest })).toMatchObject({ ok: true, agedOut })
  })

  test('is refused when it is incomplete, since it would check less', async () => {
    for (const spoilt of [digest.replace(/\.server[^.]*/, ''), digest.slice(0, -7), ''])
      await expect(verified(original, { digest: spoilt })).rejects.toMatchObject({ code: 'InvalidInput' })
  })

  test('stays short for ten thousand subscribers, and depends on each', () => {
    const heads = numbers(10_000).map((n) => ({ stream: `subscriber-${n}`, revision: 1, hash: 'a', timeMs: 1 }))
    expect(digestOf(heads).length).toBeLessThan(80)
    expect(digestOf(heads.toReversed())).toBe(digestOf(heads))
    expect(digestOf(heads.with(77, { ...heads[77], hash: 'b' }))).not.toBe(digestOf(heads))
  })
})

test('records that retention drops during a verification raise no alarm', async () => {
  const scene = await startScene()
  await scene.subscribe()
  await scene.publish(1)
  const { readAll } = scene.ledger
  scene.ledger.readAll = async (position) => {
    scene.ledger.readAll = readAll
    await scene.clock.advance(DAY + 2 * HOUR)
    return readAll(position)
  }
  expect(await scene.inspector.verify({})).toMatchObject({ ok: true, agedOut: [{ records: 1 }] })
})

test('a row hidden before the first position is damage', async () => {
  const { folder } = tampered(
    "INSERT INTO records SELECT 0, stream, 99, type, hash, body, payloads FROM records WHERE type = 'BusCreated'",
  )
  await expect(verified(folder)).rejects.toThrow('position below 1')
})

test('a subscriber that was moved before its claim is found', async () => {
  const { folder } = tampered((db) => {
    const [{ position }] = rowsOf(db, "type = 'SubscriberCreated'")
    const move = db.prepare('UPDATE records SET position = ? WHERE position = ?')
    for (const [to, from] of [
      [-1, position],
      [position, position - 1],
      [position - 1, -1],
    ])
      move.run(to, from)
  })
  expect(await verified(folder)).toMatchObject({
    ok: false,
    firstBad: { law: 'causes-come-first', stream: subscriber },
  })
})
