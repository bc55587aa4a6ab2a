import { mkdirSync, readdirSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { Readable } from 'node:stream'
import { gzipSync } from 'node:zlib'
import { describe, expect, test, vi } from 'vitest'
import { LISTS, readImportDocuments } from '../../../domain/aws-import/documents.js'
import { ruleHistoryOf } from '../../../domain/aws-import/rule-history.js'
import { collect } from '../../../infrastructure/queries/inspector.js'
import { readDocuments } from '../../../infrastructure/support/input/values.js'
import { importInto } from '../../../infrastructure/transfer/import.js'
import {
  at,
  AWS,
  BIG_ORDERS,
  busLog,
  deadLetter,
  envelope,
  HIDDEN,
  LOG_GROUP,
  logLine,
  QUEUE,
  SHOP_BUS,
  startImports,
  trailRecord,
} from './aws-evidence.js'

const PATTERN = '{"source":["shop"]}'
const putRule = (time, more?, ofRecord?) =>
  trailRecord(time, 'PutRule', { name: 'big-orders', eventPattern: PATTERN, ...more }, ofRecord)
const putTargets = (time, targets, ofRecord?) =>
  trailRecord(time, 'PutTargets', { rule: 'big-orders', targets }, ofRecord)

const eventsOf = async (recorded, type) =>
  (await recorded()).map(({ event }) => event).filter((each) => each.type === type)

const capturedIn = async (recorded) =>
  (await eventsOf(recorded, 'BusEventsCaptured')).flatMap(({ entries, payloads }) =>
    entries.map(({ id, seen }, index) => ({ id, ...seen, text: `${Buffer.from(payloads[index])}` })),
  )

describe("a rule's history", () => {
  const historyOf = (...Records) =>
    ruleHistoryOf(
      { type: 'RuleObserved', arn: BIG_ORDERS, id: 'r', busArn: SHOP_BUS, busId: 'b' },
      readImportDocuments({ text: '', value: { Records } }).right.map(({ call }) => call),
    )
  const targetsOf = ({ rule }) => rule.targets.map(({ target }) => target)

  test('follows the times of the calls, and a refused one changes nothing', () => {
    const versions = historyOf(
      putRule('09:30:00', { description: '' }),
      putTargets('09:00:00', [{ id: 'q', arn: QUEUE }]),
      putRule('09:10:00', { eventPattern: '{' }, { errorCode: 'InvalidEventPatternException' }),
      putRule('09:00:00', { state: 'DISABLED', description: 'big' }),
    )
    expect(versions.map(({ call, rule, isOrderAssumed }) => [call.operation, rule.state, isOrderAssumed])).toEqual([
      ['PutRule', 'DISABLED', true],
      ['PutTargets', 'DISABLED', true],
      ['PutRule', 'DISABLED', false],
      ['PutRule', 'ENABLED', false],
    ])
    expect(versions[3]).toMatchObject({ rule: { pattern: PATTERN, description: undefined }, knowsAllTargets: false })
    expect(targetsOf(versions[3])).toEqual([{ Id: 'q', Arn: QUEUE }])
  })

  test("keeps the keys of a user's maps, and leaves out a target that failed", () => {
    const inputTransformer = { inputPathsMap: { orderId: '$.detail.id' }, inputTemplate: '<orderId>' }
    const failed = { responseElements: { failedEntryCount: 1, failedEntries: [{ targetId: 'b' }] } }
    const [version] = historyOf(
      putTargets(
        '09:00:00',
        [
          { id: 'a', arn: QUEUE, inputTransformer },
          { id: 'b', arn: QUEUE },
        ],
        failed,
      ),
    )
    expect(targetsOf(version)).toEqual([
      {
        Id: 'a',
        Arn: QUEUE,
        InputTransformer: { InputPathsMap: { orderId: '$.detail.id' }, InputTemplate: '<orderId>' },
      },
    ])
    expect(version.unknown).toContain('EventPattern')
  })

  test('takes what CloudTrail hid or left out as unknown, and never as a value', () => {
    const versions = historyOf(
      putRule('09:00:00', { eventPattern: HIDDEN }),
      putTargets('09:01:00', [{ id: 'q', arn: QUEUE, input: HIDDEN }]),
      putRule('09:02:00'),
      trailRecord('09:03:00', 'PutRule', null, { responseElements: { ruleArn: BIG_ORDERS } }),
    )
    expect(versions.slice(0, 3).map(({ unknown }) => unknown)).toEqual([
      ['EventPattern'],
      ['EventPattern', 'Targets[q].Input'],
      ['Targets[q].Input'],
    ])
    expect(versions[3].unknown).toEqual(expect.arrayContaining(['EventPattern', 'State']))
    expect(JSON.stringify(versions)).not.toContain(HIDDEN)
  })

  test('knows all the targets of a rule that was seen to be deleted and made again', () => {
    const versions = historyOf(
      putTargets('09:00:00', [{ id: 'old', arn: QUEUE }]),
      trailRecord('09:01:00', 'DeleteRule', { name: 'big-orders' }),
      trailRecord('09:01:00', 'RemoveTargets', { rule: 'big-orders', ids: ['old'] }),
      putRule('09:02:00'),
      trailRecord('09:03:00', 'DisableRule', { name: 'big-orders' }),
    )
    expect([targetsOf(versions[1]), versions[2].rule]).toEqual([[], undefined])
    expect(versions[4]).toMatchObject({ rule: { state: 'DISABLED', targets: [] }, unknown: [], knowsAllTargets: true })
  })
})

test("a trail's folder is read whole, once, and without access keys or addresses", async () => {
  const { add, folder, ledger, recorded } = startImports()
  const day = join(folder, 'trail', '2026', '02')
  mkdirSync(day, { recursive: true })
  const unrelated = { ...putRule('09:05:00'), eventSource: 's3.amazonaws.com', eventName: 'PutObject' }
  writeFileSync(join(day, 'records'), gzipSync(JSON.stringify({ Records: [putRule('09:00:00'), unrelated] })))
  writeFileSync(join(day, 'digest.json.gz'), gzipSync('{"digestStartTime":"x"}'))
  writeFileSync(join(day, '.DS_Store'), Buffer.from([0, 255]))
  expect(await importInto(ledger, [join(folder, 'trail')])).toMatchObject({
    calls: 1,
    rules: [{ name: 'shop/big-orders', arn: BIG_ORDERS }],
    warnings: [expect.stringContaining('Skipped 2 records')],
  })

  const lookedUp = { Events: [{ CloudTrailEvent: JSON.stringify(putRule('09:00:00')) }], NextToken: 'more' }
  const delivered = envelope('e', JSON.stringify(putRule('09:00:00')))
  expect(await add([lookedUp, delivered])).toMatchObject({ calls: 0, warnings: [expect.stringContaining('NextToken')] })
  expect(JSON.stringify((await recorded()).map(({ event }) => event))).not.toMatch(/ASIAPLANTED|192\.0\.2/)
})

test('the description of a rule that was changed back is news, and a repeated import is not', async () => {
  const { add, recorded } = startImports()
  const [on, off] = ['ENABLED', 'DISABLED'].map((State) => ({
    Name: 'big-orders',
    Arn: BIG_ORDERS,
    EventPattern: PATTERN,
    State,
  }))
  for (const files of [[on], [off], [on, off], [on], [on], [off]]) await add(files)
  const states = (await recorded()).flatMap(({ event }) => event.request?.State ?? [])
  expect(states).toEqual(['ENABLED', 'DISABLED', 'ENABLED', 'DISABLED'])
})

test("a rule's description, with the listing after it, makes its targets known", async () => {
  const { add, recorded } = startImports()
  const Targets = [{ Id: 'q', Arn: QUEUE }]
  const rule = { Name: 'big-orders', Arn: BIG_ORDERS, EventPattern: PATTERN, State: 'DISABLED', EventBusName: 'shop' }
  await expect(add([rule, { Targets }])).rejects.toThrow('it does not name its rule')
  const saved = `${JSON.stringify(rule, null, 4)}\n${JSON.stringify({ Targets }, null, 4)}`
  expect((await add([saved, putTargets('09:00:00', [{ id: 'gone', arn: QUEUE }])])).calls).toBe(3)
  expect((await add([saved])).calls).toBe(0)
  const [observed] = await eventsOf(recorded, 'RuleObserved')
  expect(ruleHistoryOf(observed, await eventsOf(recorded, 'CallObserved')).at(-1)).toMatchObject({
    rule: { pattern: PATTERN, state: 'DISABLED', targets: [{ target: Targets[0] }] },
    unknown: [],
    knowsAllTargets: true,
  })
})

test("a log group's events go to the one bus that has a rule for a log group, as they were written", async () => {
  const { add, recorded } = startImports()
  const logs = { events: [logLine(envelope('e-1')), logLine('order 7 was placed')] }
  await expect(add([putRule('09:00:00'), logs])).rejects.toThrow(
    `Give --bus with one of these, or another ARN:\n  ${SHOP_BUS}`,
  )
  await add([putTargets('09:00:00', [{ id: 'logs', arn: LOG_GROUP }])])
  expect(await add([logs])).toMatchObject({
    events: { busArn: SHOP_BUS, stored: 1 },
    warnings: [expect.stringContaining('Skipped 1 log line')],
  })
  expect(await capturedIn(recorded)).toMatchObject([{ text: envelope('e-1'), ingestedMs: Date.parse(at('10:00:00')) }])
  expect((await add([logs], 'default')).events).toMatchObject({ busArn: `${AWS}:event-bus/default`, stored: 1 })
})

test('a dead letter gives its event and its failure, or only the failure if its body was transformed', async () => {
  const { add, recorded } = startImports()
  const lowered = (_, value) =>
    value?.MessageId || value?.StringValue
      ? Object.fromEntries(Object.entries(value).map(([name, each]) => [name[0].toLowerCase() + name.slice(1), each]))
      : value
  const Messages = [
    deadLetter('m-1', envelope('e-1'), { ERROR_CODE: 'A_NEW_CODE' }),
    deadLetter('m-2', 'order 7'),
    deadLetter('m-3', '{}', { SCHEDULE_ARN: 'arn:aws:scheduler:::schedule/x' }),
  ]
  expect((await add([{ Messages }])).buses).toMatchObject([{ busArn: SHOP_BUS, stored: 1, steps: 2 }])
  expect((await add([JSON.stringify({ Records: Messages }, lowered)])).buses).toMatchObject([{ stored: 0, steps: 0 }])
  const [{ steps, payloads }] = await eventsOf(recorded, 'StepsObserved')
  expect(steps).toMatchObject([{ eventId: 'e-1', code: 'A_NEW_CODE', ruleArn: BIG_ORDERS }, { targetArns: [QUEUE] }])
  expect(JSON.parse(`${Buffer.from(payloads[1])}`)).toEqual({ message: 'Access denied', input: 'order 7' })

  const bare = await add([{ Messages: [{ Body: envelope('e-2') }] }], 'shop')
  expect(bare).toMatchObject({ events: { stored: 1 }, warnings: [expect.stringContaining('had no RULE_ARN')] })
})

test('bus logs give steps, and an event wherever they hold its detail', async () => {
  const { add, recorded } = startImports()
  const receipt = (id, event_detail?) =>
    busLog(id, 'EVENT_RECEIPT', { source: 'shop', detail_type: 'Placed', event_detail })
  const published = trailRecord(
    '10:00:00',
    'PutEvents',
    { entries: [{ source: 'shop', eventBusName: 'shop', detail: HIDDEN }] },
    {
      responseElements: { entries: [{ eventId: 'e-4' }] },
    },
  )
  const concatenated = [receipt('e-1', '{"total":1.50}'), receipt('e-2', '{}'), receipt('e-3')]
    .map((each) => JSON.stringify(each))
    .join('')
  const inLogs = {
    events: [logLine(JSON.stringify(busLog('e-2', 'EVENT_INGEST_SUCCESS', { event_detail: envelope('e-2') })))],
  }
  expect((await add([concatenated, inLogs, published])).buses).toMatchObject([{ stored: 2, steps: 5 }])
  const [rebuilt, whole] = await capturedIn(recorded)
  expect(rebuilt).toMatchObject({
    isRebuilt: true,
    text: expect.stringMatching(/"id":"e-1".*"detail":{"total":1.50}}$/),
  })
  expect(whole.text).toBe(envelope('e-2'))
})

test.each([0, 4])('a long list is read in parts, with an indent of %i', async (indent) => {
  const events = Array.from({ length: 90 }, (_, index) => logLine(`${index}],"events":[${' '.repeat(100_000)}`))
  const text = JSON.stringify({ before: [1, 2], events, nextToken: 'more' }, null, indent)
  const parts = (await collect(readDocuments(Readable.from([Buffer.from(text)]), LISTS))).map(({ value }) => value)
  expect(Math.max(...parts.map((part) => part.events.length))).toBeLessThan(12)
  expect(parts.flatMap((part) => part.events)).toEqual(events)
  expect(parts.at(-1).nextToken).toBe('more')
})

test('an import that is too large to hold waits on disk, and leaves nothing there', async () => {
  const { add, folder, recorded } = startImports()
  const waiting = join(folder, 'tmp')
  mkdirSync(waiting)
  vi.stubEnv('TMPDIR', waiting)
  const lines = Array.from({ length: 20 }, (_, index) =>
    envelope(`e-${index % 19}`, `{"a":"${'x'.repeat(1_000_000)}"}`),
  ).join('\n')
  await expect(add([lines, '7'], 'shop')).rejects.toThrow('Nothing was imported')
  expect((await add([lines], 'shop')).events).toMatchObject({ stored: 19, duplicates: 1 })
  expect(await capturedIn(recorded)).toHaveLength(19)
  expect(readdirSync(waiting)).toEqual([])
})

test('a compressed file that is cut off, or expands without end, is refused', async () => {
  const { add } = startImports()
  await expect(add([gzipSync(envelope('e-1')).subarray(0, 40)])).rejects.toThrow(/Cannot read .*0.json: unexpected end/)
  await expect(add([gzipSync(`${' '.repeat(2 ** 20)}\n`.repeat(70))])).rejects.toThrow(
    'expands to over 200 times its size',
  )
})
