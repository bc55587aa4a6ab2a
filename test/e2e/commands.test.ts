import { once } from 'node:events'
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs'
import { createServer } from 'node:http'
import { join } from 'node:path'
import { describe, expect, onTestFinished, test } from 'vitest'
import { createClient } from '../../infrastructure/cli/client.js'
import { inspectServer } from '../../infrastructure/client/server-inspector.js'
import { collect } from '../../infrastructure/queries/inspector.js'
import { startServer } from '../../infrastructure/server/server.js'
import { jsonLines, run, scratchFolder, serve, start } from './processes.js'
import { startTlsReceiver } from './tls-receiver.js'

/** Commands as real processes, against a server in this one, which is quicker to start. */
const startBus = async (settings = {}) => {
  const { endpoint, close } = await startServer({ ledger: 'memory:', port: 0, ...settings })
  onTestFinished(close)
  const inspector = inspectServer(endpoint)
  const cwd = scratchFolder()
  return {
    endpoint,
    close,
    cwd,
    inspector,
    createBus: (Name, region = 'us-east-1') => createClient(endpoint, region)('CreateEventBus', { Name }),
    ledgerbus: (args, options = {}) => run([...args, '--endpoint', endpoint], { cwd, ...options }),
    async published() {
      const texts = []
      for await (const { payloads } of inspector.log({ stream: 'events' }))
        texts.push(...payloads.map(({ text }) => text))
      return texts
    },
  }
}

/** No test publishes to a subscriber with this URL. */
const HOOK = 'https://127.0.0.1/hook'

test('subscribe, publish, pause and resume carry events to a URL with their bytes intact', async () => {
  const receiver = await startTlsReceiver()
  const folder = scratchFolder()
  const { endpoint } = await serve(folder, ['--allow-local-targets'], { env: receiver.trust })
  const ledgerbus = (args, input) => run([...args, '--endpoint', endpoint], { input })
  const exact = '{"z":"😀","id":9007199254740993,"kind":"order"}'

  const subscribed = await ledgerbus([
    'subscribe',
    'shop',
    receiver.url,
    '--filter',
    '{"kind":["order"]}',
    '--name',
    'web',
    '--json',
  ])
  const { subscriberArn } = JSON.parse(subscribed.stdout)
  const published = await ledgerbus(['publish', 'shop', '--json'], `{"kind":"other"}\n${exact}\n`)
  expect(JSON.parse(published.stdout)).toMatchObject({ published: 2, failed: 0 })
  expect(await receiver.received(1)).toEqual([exact])

  expect((await ledgerbus(['pause', 'web'])).stdout).toMatch(/^Paused shop\/web/)
  await ledgerbus(['publish', 'shop'], '{"kind":"order","n":2}')
  expect((await ledgerbus(['resume', subscriberArn, '--latest'])).stdout).toBe(
    'Resumed shop/web, skipping 1 waiting event.\n',
  )
  await ledgerbus(['pause', 'shop/web'])
  await ledgerbus(['publish', 'shop'], '{"kind":"order","n":3}')
  const [fromServer, fromFolder] = await Promise.all([
    ledgerbus(['list', '--json']),
    run(['list', '--json', '--ledger', folder]),
  ])
  expect(fromFolder.stdout).toBe(fromServer.stdout)
  expect(jsonLines(fromServer.stdout)[1]).toMatchObject({
    state: 'STOPPED',
    waiting: 1,
    ends: { delivered: 1, skipped: 1 },
  })
  await ledgerbus(['resume', 'web'])
  expect(await receiver.received(2)).toEqual([exact, '{"kind":"order","n":3}'])
})

describe('subscribe', () => {
  test('repeats safely, changes a filter, and keeps similar URLs apart', async () => {
    const { ledgerbus, inspector } = await startBus({ busTransitionMs: 50 })
    const subscribe = async (...args) => JSON.parse((await ledgerbus(['subscribe', 'shop', ...args, '--json'])).stdout)
    const { subscriberArn, created } = await subscribe(`${HOOK}/a-b`, '--filter', '{"a":[1]}')
    expect(created).toEqual(['connection', 'api-destination', 'bus', 'subscriber'])
    expect(await subscribe(`${HOOK}/a-b`)).toMatchObject({ subscriberArn, created: [], filterChanged: false })
    expect(await subscribe(`${HOOK}/a-b`, '--filter', '{"a":[2]}')).toMatchObject({
      subscriberArn,
      filterChanged: true,
    })
    expect(await collect(inspector.resources({ named: subscriberArn }))).toMatchObject([{ filterVersion: 2 }])
    expect((await subscribe(`${HOOK}/a/b`)).created).toEqual(['connection', 'api-destination', 'subscriber'])
  })

  test.each([
    ['a bad pattern', [HOOK, '--filter', '{"a":1}'], /Filter pattern/],
    ['a bad URL', ['127.0.0.1/hook'], /URL/],
    ['a URL that the server does not allow', ['http://127.0.0.1/hook'], /--allow-local-targets/],
    ['a refusal at the last step', [HOOK], /^LimitExceededException: .* subscribers/],
  ])('leaves nothing behind after %s', async (_, args, message) => {
    const { ledgerbus, inspector } = await startBus({ quotas: { subscribersPerBus: 0 } })
    expect(await ledgerbus(['subscribe', 'shop', ...args])).toMatchObject({
      status: 1,
      stderr: expect.stringMatching(message),
    })
    expect(await collect(inspector.resources())).toEqual([])
  })
})

describe('publish', () => {
  const linesUpTo = (count) => Array.from({ length: count }, (_, n) => `{"n":${n + 1}}`)

  test('keeps order across the limits on entries and on bytes', async () => {
    const { ledgerbus, createBus, published, cwd } = await startBus()
    await createBus('shop')
    const lines = [...linesUpTo(250), ...['a', 'b', 'c'].map((letter) => `"${letter.repeat(2 ** 19)}"`), 'null']
    writeFileSync(join(cwd, 'events.jsonl'), lines.join('\n'))
    expect(await ledgerbus(['publish', 'shop', 'events.jsonl'])).toMatchObject({
      status: 0,
      stdout: 'Published 254 events to shop.\n',
    })
    expect((await published()).join('\n') === lines.join('\n')).toBe(true)
  })

  test('sends nothing from a file with a bad line, and from a pipe all before it', async () => {
    const { ledgerbus, createBus, published, cwd } = await startBus()
    await createBus('shop')
    const input = [...linesUpTo(120), '{"n":', '{}', `"${'a'.repeat(2 ** 20)}"`].join('\n')
    writeFileSync(join(cwd, 'events.jsonl'), input)
    expect(await ledgerbus(['publish', 'shop', 'events.jsonl'])).toMatchObject({
      status: 1,
      stdout: 'Nothing was published.\n',
      stderr: expect.stringMatching(/^line 121: not valid JSON.*\nline 123: 1048578 bytes.*\n$/),
    })
    expect(await published()).toEqual([])
    expect(await ledgerbus(['publish', 'shop'], { input })).toMatchObject({
      status: 1,
      stdout: 'Published 120 events to shop: all up to and including line 120. Nothing after that was published.\n',
      stderr: expect.stringMatching(/^line 121: /),
    })
    expect(await published()).toEqual(linesUpTo(120))
  })

  test('sends input as it trickles in, and says how far it got when interrupted', async () => {
    const { endpoint, createBus, inspector } = await startBus()
    await createBus('shop')
    const publisher = start(['publish', 'shop', '--endpoint', endpoint, '--json'])
    publisher.child.stdin.write('{"n":1}\n{"n":')
    for await (const { type } of inspector.log({ follow: true })) if (type === 'BusEventsPublished') break
    const { status, stdout } = await publisher.stop('SIGINT')
    expect(status).toBe(1)
    expect(JSON.parse(stdout)).toMatchObject({ published: 1, failed: 0, through: { line: 1 }, error: 'Interrupted.' })
  })

  test('wraps values in an envelope, within a group', async () => {
    const { ledgerbus, createBus, inspector } = await startBus()
    await createBus('shop')
    await ledgerbus(['publish', 'shop', '--source', 'web', '--detail-type', 'Order', '--group', 'g'], {
      input: '[{"n":1.0}]',
    })
    const entries = []
    for await (const entry of inspector.log({ stream: 'events' })) entries.push(entry)
    expect(entries).toMatchObject([
      {
        data: { entries: [{ source: 'web', detailType: 'Order', groupId: 'g' }] },
        payloads: [{ text: expect.stringContaining('"detail":{"n":1.0}') }],
      },
    ])
  })

  test('names a file that cannot be read', async () => {
    const { ledgerbus, createBus, cwd } = await startBus()
    await createBus('shop')
    for (const file of ['missing.jsonl', cwd])
      expect(await ledgerbus(['publish', 'shop', file])).toMatchObject({
        status: 1,
        stderr: expect.stringContaining(`Cannot read ${file}: `),
      })
  })
})

test('call reaches both APIs, in the region of the ARN that it is given', async () => {
  const { ledgerbus, published, cwd } = await startBus()
  const created = await ledgerbus(['call', 'CreateEventBus', '{"Name":"shop"}'], {
    env: { AWS_DEFAULT_REGION: 'eu-west-1' },
  })
  const { EventBusArn } = JSON.parse(created.stdout)
  expect(EventBusArn).toContain(':eu-west-1:')

  const Entries = [{ Source: 'web', DetailType: 'Order', Time: '2026-05-01T12:00:00+02:00' }]
  writeFileSync(join(cwd, 'put.json'), JSON.stringify({ EventBusArn, Entries }))
  expect((await ledgerbus(['call', 'PutEvents', '@put.json', '--json'])).stdout).toMatch(
    /^{"FailedEntryCount":0,.*}\n$/,
  )
  expect(JSON.parse((await published())[0]).time).toBe('2026-05-01T10:00:00Z')

  const refused = await ledgerbus(['call', 'DescribeConnection', '{"Name":"none"}', '--json'])
  expect(refused).toMatchObject({ status: 1, stdout: '' })
  expect(JSON.parse(refused.stderr).error.code).toBe('ResourceNotFoundException')
})

describe('log', () => {
  test('shows control characters as text, and the same from JSON', async () => {
    const { endpoint, ledgerbus, createBus } = await startBus()
    const { EventBusArn } = await createBus('shop')
    const text = '\u001b[2Jé\u009b\n'
    const SystemMetadata = { ContentType: 'application/octet-stream' }
    const Entries = [Buffer.from(text), Buffer.from([0xff])].map((Data) => ({ Data, SystemMetadata }))
    await createClient(endpoint, 'us-east-1')('PutRawEvents', { EventBusArn, Entries })
    const [words, json] = await Promise.all(
      [[], ['--json']].map((flags) => ledgerbus(['log', '--stream', 'events', ...flags])),
    )
    expect(words.stdout).toContain('payload 0: \\u001b[2Jé\\u009b\\n\n        payload 1 in Base64: /w==\n')
    expect(json.stdout).not.toContain('\u009b')
    expect(jsonLines(json.stdout)).toMatchObject([
      { type: 'BusEventsPublished', payloads: [{ text }, { base64: '/w==' }] },
    ])
  })

  test('follows, ends quietly when its reader leaves, and says so when the server does', async () => {
    const { endpoint, createBus, close } = await startBus()
    const [left, stayed] = [1, 2].map(() => start(['log', '--follow', '--endpoint', endpoint]))
    await left.printed(/ServerStarted/)
    await once(left.child.stdout.destroy(), 'close')
    await createBus('shop')
    await stayed.printed(/BusCreated/)
    expect(await left.exited).toMatchObject({ status: 0, stderr: '' })
    await close()
    expect(await stayed.exited).toMatchObject({
      status: 1,
      stderr: expect.stringMatching(/^Lost contact with the server.*\n$/),
    })
  })
})

test('the demo tells what happened, keeps what was there, and ends with commands that work', async () => {
  const cwd = scratchFolder()
  mkdirSync(join(cwd, '.ledgerbus-demo/1'), { recursive: true })
  writeFileSync(join(cwd, '.ledgerbus-demo/1/notes.txt'), 'mine')
  const [told, json] = await Promise.all([run(['demo'], { cwd }), run(['demo', '--json'], { cwd })])
  expect(told).toMatchObject({ status: 0, stderr: '' })
  expect(told.stdout).toMatch(/no match[^]*attempt 1 got 503[^]*filter version 2[^]*SubscriberStopped[^]*"A-5"/)
  const received = JSON.parse(json.stdout).received.map(({ body, status }) => `${JSON.parse(body).review} ${status}`)
  expect(received).toEqual(['A-1 200', 'A-3 503', 'A-3 200', 'A-4 200', 'A-5 200', 'A-6 200', 'A-7 200', 'A-8 400'])
  expect(readFileSync(join(cwd, '.ledgerbus-demo/1/notes.txt'), 'utf8')).toBe('mine')

  const suggested = [...told.stdout.matchAll(/^ {2}ledgerbus (.*)$/gm)].map(([, args]) => run(args.split(' '), { cwd }))
  expect((await Promise.all(suggested)).map(({ stdout }) => stdout)).toEqual([
    expect.stringMatching(/Dropped[^]*Redriven/),
    expect.stringMatching(/filtered-out.*"A-2"/),
    expect.stringMatching(/status is failing[^]*6 delivered/),
    expect.stringContaining('onsistent'),
  ])
})

test('with no ledgerbus at the endpoint, a command says what to do', async () => {
  const stranger = createServer((_, response) => response.end('<html>'))
  await once(stranger.listen(0, '127.0.0.1'), 'listening')
  const endpoint = `http://127.0.0.1:${stranger.address().port}`
  const failures = async () => {
    const results = await Promise.all(
      [['list'], ['call', 'ListEventBuses']].map((args) => run([...args, '--endpoint', endpoint])),
    )
    return results.map(({ status, stderr }) => `${status} ${stderr}`)
  }
  expect(await failures()).toEqual(Array(2).fill(expect.stringMatching(/^1 .* does not answer as ledgerbus does.*\n$/)))
  await once(stranger.close(), 'close')
  expect(await failures()).toEqual(Array(2).fill(expect.stringMatching(/^1 .* Start one with "ledgerbus serve".*\n$/)))
})

test.each([
  [0, ['--help']],
  [2, []],
  [2, ['lisst']],
  [2, ['pause']],
  [2, ['serve', '--port', '70000']],
  [2, ['list', '--ledger', 'folder', '--endpoint', 'http://127.0.0.1']],
  [2, ['publish', 'shop', '--source', 'web']],
  [1, ['list', '--ledger', 'nowhere']],
])('the exit status is %i for %j', async (status, args) => {
  expect((await run(args, { cwd: scratchFolder() })).status).toBe(status)
})
