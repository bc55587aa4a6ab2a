import { existsSync, mkdtempSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { closeLedger, openLedger } from '../../../infrastructure/storage/open-ledger.js'
import { importInWords } from '../../../infrastructure/cli/commands/import.js'
import { exportLedger, importInto, inspectLedger } from '../../../infrastructure/index.js'
import { hashesOf } from '../../../infrastructure/storage/event-store/payloads.js'
import { fromLine } from '../../../infrastructure/bundles/bundle.js'
import { writeBundle } from '../../../infrastructure/transfer/export.js'
import { service, startSources, token, webhook } from '../event-sources/fixtures.js'
import { everything } from '../../infrastructure/storage/event-store/contract.js'
import { DAY, HOUR, MINUTE, rawEntry, startScene } from '../../support/scene.js'
import { startTestBus } from '../../support/test-bus.js'

const TEXT = '{"id":9007199254740993, "note":"é\u2028😀"}'
const BINARY = {
  Data: Buffer.of(0xff, 0, 0xc3),
  SystemMetadata: { ContentType: 'application/octet-stream' },
}

const scratch = () => {
  const folder = mkdtempSync(join(tmpdir(), 'ledgerbus-bundle-'))
  onTestFinished(() => rmSync(folder, { recursive: true }))
  return (name = '') => join(folder, name)
}

const exported = async (prepare = (scene) => scene.publish(rawEntry(TEXT), BINARY)) => {
  const path = scratch()
  const scene = await startScene()
  await scene.subscribe()
  await prepare(scene)
  const result = await writeBundle(scene.ledger, path('bundle'))
  return { ...result, path, scene, lines: readFileSync(result.file, 'utf8').trimEnd().split('\n') }
}

const contentOf = async (ledger) =>
  (await everything(ledger)).map(({ position, payloads, ...record }) => ({
    ...record,
    payloads: payloads.map((payload) => [...payload]),
  }))

const verify = async (folder, digest) => {
  const inspector = await inspectLedger(folder)
  return inspector.verify({ digest }).finally(() => inspector.close())
}

/** A bus on the imported ledger, whose every request is noted and answered with a token. */
const serveCopy = async (folder, settings = {}) => {
  const books = await openLedger(folder)
  const requests = []
  const body = Buffer.from('{"access_token":"t"}')
  const exchange = async ({ path }) => (requests.push(path), { kind: 'response', status: 200, headers: {}, body })
  const bus = await startTestBus({ ...books, transport: { exchange }, settings })
  let closing
  const close = () => (closing ??= bus.close().then(() => closeLedger(books)))
  onTestFinished(close)
  return { ...bus, requests, close }
}

test('an import names the webhooks that lost their secrets', async () => {
  const path = scratch()
  const bus = await startSources()
  await bus.create('github', webhook(token()))
  await bus.create('s3', service())
  const imported = await importInto(path('copy'), [(await writeBundle(bus.ledger, path('bundle'))).file])
  expect(imported.webhooks).toEqual(['github'])
  expect(importInWords(imported, 'copy')).toContainEqual(expect.stringMatching(/RotateWebhookCredentials.*: github\.$/))
})

test('a copy has the same records and digest, and ends by saying that it is a copy', async () => {
  const { path, scene, file, digest, records } = await exported()
  expect(await importInto(path('copy'), [file])).toEqual({
    kind: 'bundle',
    records,
    digest,
    connections: ['partner'],
    webhooks: [],
  })
  expect(readdirSync(path('copy')).sort()).toEqual(['.gitignore', 'ledger.db', 'ledger.lock', 'projections.db'])

  const books = await openLedger(path('copy'))
  const copied = await contentOf(books.ledger).finally(() => closeLedger(books))
  expect(copied.pop()).toMatchObject({ stream: 'custody', type: 'LedgerImported' })
  expect(copied).toEqual(await contentOf(scene.ledger))
  expect(await verify(path('copy'), digest)).toMatchObject({ ok: true, digest })
  expect(await exportLedger(path('copy'), path('again'))).toMatchObject({ records, digest })
})

test('a bundle is private, shows text as text, and has no secret', async () => {
  const { file, lines } = await exported()
  expect(statSync(file).mode & 0o777).toBe(0o600)
  const published = lines.map((line) => JSON.parse(line)).find(({ type }) => type === 'BusEventsPublished')
  expect(published.payloads).toEqual([
    { head: expect.any(String), text: TEXT },
    { head: expect.any(String), base64: '/wDD' },
  ])
  expect(lines.join()).not.toContain('open-sesame')
})

test('a file is replaced only by force, and never by a failed export', async () => {
  const { path, scene, file } = await exported()
  writeFileSync(file, 'mine')
  await expect(writeBundle(scene.ledger, file)).rejects.toThrow('already exists')
  const readAll = async (after) => (await scene.ledger.readAll(after)).map((record) => ({ ...record, body: '{}' }))
  await expect(writeBundle({ ...scene.ledger, readAll }, file, { force: true })).rejects.toThrow('match its hash')
  expect([readdirSync(path()), readFileSync(file, 'utf8')]).toEqual([['bundle'], 'mine'])

  await writeBundle(scene.ledger, file, { force: true })
  expect(readFileSync(file, 'utf8')).toContain('"end"')
})

test.each([
  ['a publish', (scene) => scene.publish({ n: 2 }), false],
  ['retention', (scene) => scene.clock.advance(3 * DAY), true],
])('an export that meets %s is the ledger at one moment', async (_, meanwhile, startsAgain) => {
  const { path, scene, digest: before } = await exported()
  let happening
  const readAll = async (after) => {
    if (after > 0n) await (happening ??= meanwhile(scene))
    return (await scene.ledger.readAll(after)).slice(0, 2)
  }
  const { digest } = await writeBundle({ ...scene.ledger, readAll }, path('raced'))
  expect(digest).toBe(startsAgain ? (await scene.inspector.verify({})).digest : before)
  expect(await importInto(path('copy'), [path('raced')])).toMatchObject({ digest })
})

test('streams that retention had cut, in part or whole, keep their revisions', async () => {
  const { path, scene, file, digest, lines } = await exported(async (scene) => {
    await scene.publish({ n: 1 })
    await scene.clock.advance(2 * DAY)
    await scene.publish({ n: 2 })
    await scene.clock.advance(DAY + 2 * HOUR)
  })
  expect(lines.filter((line) => line.startsWith('{"cut"'))).toHaveLength(2)
  await importInto(path('copy'), [file])
  expect(await verify(path('copy'), digest)).toMatchObject({ ok: true, digest })

  const copy = await serveCopy(path('copy'))
  const { Entries } = await copy.v2.putRawEvents({ EventBusArn: scene.EventBusArn, Entries: [rawEntry({ n: 3 })] })
  expect(Entries[0].SequenceNumber).toBe((await scene.put({ n: 3 }))[0].SequenceNumber)

  writeFileSync(file, lines.filter((line) => !line.startsWith('{"cut":{"stream":"events')).join('\n'))
  await expect(importInto(path('other'), [file])).rejects.toThrow('the cuts at the start')
})

test('a bundle reads the same after an editor', async () => {
  const { path, file, digest, lines } = await exported()
  const values = lines.map((line) => JSON.parse(line))
  const forms = [
    `\uFEFF\r\n${lines.join(' \r\n\r\n')}`,
    JSON.stringify(values),
    JSON.stringify(values, null, 2),
    values.map((value) => JSON.stringify(value, null, '\t')).join(''),
  ]
  for (const [index, form] of forms.entries()) {
    writeFileSync(file, form)
    expect(await importInto(path(`copy-${index}`), [file])).toMatchObject({ digest })
  }
})

test('a damaged bundle is refused with its line, and leaves nothing', async () => {
  const { path, file, lines } = await exported()
  const at = lines.findIndex((line) => line.includes('BusEventsPublished'))
  const last = lines.length
  const changed = lines[at].replace('740993', '740992')
  const payloadHashes = hashesOf(fromLine(JSON.parse(lines[at])).payloads)
  const vouchedFor = JSON.stringify({ ...JSON.parse(changed), payloadHashes })
  const cases = [
    [lines.slice(0, -1), `line ${last - 1}: the bundle stops here`],
    [[...lines.slice(0, at), lines[at].slice(0, 99)], `line ${at + 1}: not valid JSON`],
    [lines.with(at, changed), `line ${at + 1}: record 0 of events-.* its hash`],
    [lines.with(at, vouchedFor), `line ${at + 1}: record 0 of events-.* its hash`],
    [lines.toSpliced(at, 0, lines[at]), `line ${at + 2}: .* missing, repeated or out of order`],
    [lines.toSpliced(at, 1), `line ${last - 1}: the end marker counts`],
    [lines.with(1, lines[2]).with(2, lines[1]), `line ${last}: .* not in their order`],
    [lines.with(at, '{"stream":1}'), `line ${at + 1}: this is not a record`],
    [[...lines, ...lines], `line ${last + 1}: there is more after the end marker`],
    [lines.with(0, '{"bundle":"ledgerbus","version":3}'), 'line 1: .* Upgrade'],
    [lines.slice(1), 'line 1: .* lost its first line'],
  ]
  for (const [damaged, message] of cases) {
    writeFileSync(file, damaged.join('\n'))
    await expect(importInto(path('copy'), [file])).rejects.toThrow(new RegExp(message))
    expect(existsSync(path('copy'))).toBe(false)
  }
})

test('the folder has no ledger until the import is whole', async () => {
  const { path, file } = await exported()
  const seen = new Set()
  await importInto(path('copy'), [file], { onProgress: () => seen.add(existsSync(path('copy/ledger.db'))) })
  expect([...seen]).toEqual([false])
})

test('a bundle goes only into a ledger that is empty and not in use', async () => {
  const { path, file, digest } = await exported()
  const server = await serveCopy(path('copy'))
  await expect(importInto(path('copy'), [file])).rejects.toThrow('in use')
  await server.close()
  await importInto(path('copy'), [file])
  await expect(importInto(path('copy'), [file])).rejects.toThrow('not empty')
  expect(await verify(path('copy'), digest)).toMatchObject({ ok: true })
})

test('a copy is silent until released, and then asks for its secrets', async () => {
  const { path, scene, file } = await exported(async (scene) => {
    scene.answer = () => 503
    await scene.publish({ n: 1 })
  })
  const OAuthParameters = {
    AuthorizationEndpoint: 'https://partner.test/token',
    HttpMethod: 'POST',
    ClientParameters: { ClientID: 'me', ClientSecret: 'hush' },
  }
  await importInto(path('copy'), [file])

  const held = await serveCopy(path('copy'))
  const oauth = { Name: 'oauth', AuthorizationType: 'OAUTH_CLIENT_CREDENTIALS', AuthParameters: { OAuthParameters } }
  await held.classic.createConnection(oauth)
  const AuthParameters = { ApiKeyAuthParameters: { ApiKeyName: 'x-key', ApiKeyValue: 'again' } }
  await held.classic.updateConnection({ Name: 'partner', AuthorizationType: 'API_KEY', AuthParameters })
  await held.v2.putRawEvents({ EventBusArn: scene.EventBusArn, Entries: [rawEntry({ n: 2 })] })
  await held.clock.advance(MINUTE)
  expect(held.requests).toEqual([])
  await held.close()

  // Its secrets were in memory, so it has none again.
  const released = await serveCopy(path('copy'), { releaseImported: true })
  await released.clock.advance(MINUTE)
  expect(released.requests).toEqual([])
  expect(released.logged.map(({ err }) => err?.message).join()).toMatch(/connection\/partner.* UpdateConnection/)
  await released.classic.updateConnection({ Name: 'partner', AuthorizationType: 'API_KEY', AuthParameters })
  await released.classic.updateConnection(oauth)
  await released.clock.advance(MINUTE)
  expect(released.requests.sort()).toEqual(['/hook', '/hook', '/token'])
})

test("an export never replaces one of a ledger's own files, and a bundle takes no bus", async () => {
  const { path, file } = await exported()
  await expect(importInto(path('copy'), [file], { bus: 'orders' })).rejects.toThrow('imported whole')
  await importInto(path('copy'), [file])
  for (const own of ['ledger.db', 'ledger.db-wal', 'projections.db', 'secrets/secrets.key'])
    await expect(exportLedger(path('copy'), path(`copy/${own}`), { force: true })).rejects.toThrow(
      'belongs to a ledger',
    )
  expect(await verify(path('copy'))).toMatchObject({ ok: true })
})

test('a released copy says that it waits for its secrets, until it has them', async () => {
  const { path, scene, file } = await exported()
  await importInto(path('copy'), [file])
  const { v2, classic, inspector, settle } = await serveCopy(path('copy'), { releaseImported: true })
  const { Entries } = await v2.putRawEvents({ EventBusArn: scene.EventBusArn, Entries: [rawEntry(1)] })
  await settle()
  const obstacles = async () => (await inspector.show({ resource: 'hook' })).obstacles.map(({ code }) => code)
  expect(await obstacles()).toEqual(['no-secrets'])
  expect((await inspector.explain({ event: Entries[0].EventId })).subscribers[0].reason).toContain('UpdateConnection')
  const AuthParameters = { ApiKeyAuthParameters: { ApiKeyValue: 'again' } }
  await classic.updateConnection({ Name: 'partner', AuthorizationType: 'API_KEY', AuthParameters })
  expect(await obstacles()).toEqual([])
})

test('a retry that was open at the export is made, however long the copy waits for its secrets', async () => {
  const { path, file } = await exported(async (scene) => {
    scene.answer = () => 503
    await scene.publish(1, 2)
  })
  await importInto(path('copy'), [file])
  const copy = await serveCopy(path('copy'), { releaseImported: true })
  await copy.clock.advance(6 * MINUTE)
  const AuthParameters = { ApiKeyAuthParameters: { ApiKeyValue: 'again' } }
  await copy.classic.updateConnection({ Name: 'partner', AuthorizationType: 'API_KEY', AuthParameters })
  await copy.clock.advance(MINUTE)
  expect(copy.requests).toEqual(['/hook', '/hook'])
  expect(await copy.inspector.verify({})).toMatchObject({ ok: true })
})
