// What only a whole ledger can read: questions with their cursors, list tokens and bundles.
import fc from 'fast-check'
import * as E from 'fp-ts/lib/Either.js'
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { afterAll, beforeAll, expect, test } from 'vitest'
import { importInto } from '../../../infrastructure/index.js'
import { comparedSetUp } from '../../features/declarations/stack.js'
import { QUERY_NAMES } from '../../../infrastructure/queries/registry.js'
import { collect, runQuery } from '../../../infrastructure/queries/inspector.js'
import { OperatorError } from '../../../infrastructure/support/operator-error.js'
import { writeBundle } from '../../../infrastructure/transfer/export.js'
import { dataFilter, openScene } from '../../support/scene.js'
import { damaged, misshapen, runs } from './fuzz.js'

const caller = { account: '000000000000', region: 'us-east-1', keyLabel: 'k', verified: false, requestId: 'r' }
let scene, EventId

beforeAll(async () => {
  scene = await openScene()
  scene.answer = ({ body }) => (body === '{"n":1}' ? 400 : 200)
  await scene.subscribe({ Name: 'a' })
  await scene.subscribe({ Name: 'b' })
  EventId = (await scene.publish({ n: 1 }, { n: 2 }))[0].EventId
})
afterAll(() => scene.close())

test('no question is an internal error, whatever it is asked with', async () => {
  const period = { since: '2h', until: '2099-01-01' }
  const search = { bus: 'orders', contains: 'n', where: '{"n":[1]}', limit: 5, ...period }
  const records = { sources: scene.runtime.sourcesFor(caller), watch: {} }
  const ask = async (name, request) => {
    const rows = await runQuery(records, name, request)
    return E.isLeft(rows) ? rows : E.right(await collect(rows.right))
  }
  const [{ place }] = (await ask('newestEvents', search)).right
  const [{ caller: creator }] = (await ask('history', { resource: 'a' })).right
  const samples = {
    resources: { named: 'orders/a' },
    explain: { event: EventId, subscriber: 'a', bus: 'orders' },
    events: { ...search, after: EventId },
    history: { resource: 'a', kind: 'subscriber', by: 'tester', ...period },
    show: { resource: 'orders/a', at: 'now' },
    diff: { resource: 'a', from: '0s', to: 'now' },
    whatIf: { subscriber: 'a', update: { FilterConfiguration: dataFilter({ n: [1] }) }, examples: 1, ...period },
    whatIfSetUp: { setUp: comparedSetUp(), against: comparedSetUp(), examples: 1, ...period },
    busesWithEvents: {},
    redrive: { subscriber: 'a', ends: 'dropped', ids: [EventId], dryRun: true, ...period },
    erase: { bus: 'orders', ids: [EventId], reason: 'A test', dryRun: true },
    dismiss: { subscriber: 'a', codes: 'THROTTLING', dryRun: true, ...period },
    update: { subscriber: 'a', set: { retries: 9, Description: 'new' }, dryRun: true, ...period },
    forecast: { bus: 'orders', subscriber: 'a' },
    outcome: { subscriber: 'a', requestId: creator.requestId },
    arns: { resource: 'a', kind: 'subscriber', at: 'now', bus: 'orders', subscriber: 'a' },
    overview: { contains: 'a', limit: 5 },
    names: { kinds: 'bus,subscriber', bus: 'orders', limit: '5' },
    activity: { subscriber: 'a', ...period },
    failures: { subscriber: 'a', ...period },
    newestEvents: { ...search, before: place, from: 0 },
    newestRecords: { stream: `events-${scene.busId}`, before: '1801440000000-9', limit: 5 },
    record: { stream: `events-${scene.busId}`, revision: 0 },
    logs: { resource: 'a', level: 'INFO', limit: 5, ...period },
    log: { stream: 'server', after: '1' },
    verify: { digest: (await ask('verify', {})).right[0].digest },
  }
  for (const name of QUERY_NAMES) expect([name, (await ask(name, samples[name])).left]).toEqual([name, undefined])
  const questions = QUERY_NAMES.map((name) => fc.tuple(fc.constant(name), misshapen(samples[name])))
  await fc.assert(
    fc.asyncProperty(fc.oneof(...questions), async ([name, request]) => {
      expect((await ask(name, request)).left?.code).not.toBe('Internal')
    }),
    runs(400),
  )
})

test('a list goes on only from the token that it gave', async () => {
  const list = (NextToken) =>
    scene.runtime.service('v2', 'ListSubscribers', { EventBusArn: scene.EventBusArn, MaxResults: 1, NextToken }, caller)
  const { NextToken } = (await list()).right
  await fc.assert(
    fc.asyncProperty(damaged(NextToken), async (token) => {
      expect((await list(token)).left?.code).toBe(token === NextToken ? undefined : 'InvalidInput')
    }),
    runs(200),
  )
})

test('a damaged bundle is refused in words, or holds the same history', async () => {
  const folder = mkdtempSync(join(tmpdir(), 'ledgerbus-'))
  const [file, ledger] = [join(folder, 'bundle.jsonl'), join(folder, 'ledger')]
  await writeBundle(scene.ledger, file)
  const lines = readFileSync(file, 'utf8').trimEnd().split('\n')
  const restored = (text) => {
    writeFileSync(file, text)
    return importInto(ledger, [file]).finally(() => rmSync(ledger, { recursive: true, force: true }))
  }
  const whole = await restored(lines.join('\n'))
  const withOneMisshapen = fc
    .nat(lines.length - 1)
    .chain((at) => misshapen(JSON.parse(lines[at])).map((line) => lines.with(at, JSON.stringify(line)).join('\n')))
  await fc
    .assert(
      fc.asyncProperty(fc.oneof(damaged(lines.join('\n')), withOneMisshapen), async (text) => {
        const result = await restored(text).catch((error) => error)
        if (!(result instanceof OperatorError)) expect(result).toEqual(whole)
      }),
      runs(8),
    )
    .finally(() => rmSync(folder, { recursive: true }))
})
