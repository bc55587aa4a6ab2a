import { createHmac } from 'node:crypto'
import { brotliCompressSync, deflateSync, gzipSync } from 'node:zlib'
import { Webhook } from 'standardwebhooks'
import { expect, test } from 'vitest'
import { signatureOf, STANDARD_WEBHOOKS } from '../../../domain/aggregates/event-source/webhook/signature.js'
import { allow, ORDERS } from '../api/accounts-fixtures.js'
import { GITHUB, MINUTE_MS, startSources, STRIPE, token, webhook } from './fixtures.js'

const KEY = 'ledgerbus-test-key'
const BODY = '{"ok":true}'
const TOKEN = { 'x-token': 'Bearer sesame' }
const hex = (message, key = KEY, algorithm = 'sha256') => createHmac(algorithm, key).update(message).digest('hex')
const hmac = (scheme, SecretValue?) => webhook({ HmacAuthConfiguration: { ...scheme, SecretValue } })
const basic = (pair) => ({ authorization: `Basic ${Buffer.from(pair).toString('base64')}` })

test('a signature of a timestamp and a body is the known one', () => {
  expect(signatureOf(STRIPE, Buffer.from(KEY), { timestamp: '1800000000', body: Buffer.from(BODY) })).toBe(
    '185eb794c35f87d1ef909dd32462a0ee5aa7bb8f0944e59b6f023bf345934ea8',
  )
})

test('a request with the whole token reaches a subscriber byte for byte, with the listed headers', async () => {
  const bus = await startSources()
  await bus.orders.subscribe(bus.EventBusArn, 'reader')
  const MetadataHttpHeaders = ['X-Kind', 'X-Empty', 'X-Long', 'X-Absent', 'X-Town', '__proto__']
  const hook = await bus.create('hook', webhook(token('Bearer sesame'), { MetadataHttpHeaders }))
  expect(hook.url).toMatch(new RegExp(`^${bus.endpoint}/webhooks/[0-9a-f]{64}$`))

  expect([await hook.status({}), await hook.status({ 'x-token': 'sesame' })]).toEqual([403, 403])
  const body = '{ "n": 12345678901234567890 }'
  const town = Buffer.from('Zürich').toString('latin1')
  const headers = { 'x-kind': ['a', 'b'], 'x-empty': '', 'x-long': 'x'.repeat(1025), 'x-town': town, 'x-other': '1' }
  const answer = await bus.send(hook.url, { ...TOKEN, ...headers, ['__proto__']: 'p' }, body)
  await bus.settle()

  const [event, ...others] = await bus.published()
  expect(answer).toMatchObject({ status: 200, EventId: event.id })
  expect(event).toMatchObject({ data: body, contentType: 'application/json', account: ORDERS })
  expect(Object.entries(event.metadata).flat()).toEqual(['x-kind', 'a, b', 'x-town', 'Zürich', '__proto__', 'p'])
  expect([event.source, others, bus.requests.map(({ body }) => body)]).toEqual([undefined, [], [body]])
})

const FORM = { 'content-type': 'application/x-www-form-urlencoded' }
const GZIP = { 'content-encoding': 'gzip' }
const signed = (message) => ({ 'x-hub-signature-256': `sha256=${hex(message)}` })

test('a compressed or form-encoded body is published as its JSON, whichever form of it was signed', async () => {
  const bus = await startSources()
  const hook = await bus.create('hook', hmac(GITHUB, KEY))
  const json = '{ "id": 12345678901234567890, "note": "a+b & é 100%" }'
  const form = new URLSearchParams({ payload: json }).toString()
  const accepted = [
    [{ ...GZIP, ...signed(gzipSync(json)) }, gzipSync(json)],
    [{ ...GZIP, ...signed(json) }, gzipSync(json)],
    [{ 'content-encoding': 'Deflate', ...signed(json) }, deflateSync(json)],
    [{ ...FORM, ...signed(form) }, form],
    [{ ...FORM, ...GZIP, ...signed(form) }, gzipSync(form)],
    // curl calls any body a form, and a proxy may decompress one and leave its header.
    [{ ...FORM, ...signed(json) }, json],
    [{ ...GZIP, ...signed(json) }, json],
  ]
  for (const request of accepted) expect(await hook.status(...request)).toBe(200)
  expect(await hook.status({ ...GZIP, ...signed(json) }, gzipSync(BODY))).toBe(403)
  expect(await hook.status({ ...FORM, ...signed(json) }, form)).toBe(403)
  expect((await bus.published()).map(({ data }) => data)).toEqual(accepted.map(() => json))
})

test('an encoded body that cannot be published is refused with the reason', async () => {
  const bus = await startSources()
  const hook = await bus.create('hook', hmac(GITHUB, KEY))
  const send = (headers, body) => bus.send(hook.url, { ...headers, ...signed(body) }, body)
  const jsonOf = (bytes) => `"${'x'.repeat(bytes - 2)}"`
  for (const [headers, body, reason] of [
    [GZIP, gzipSync(jsonOf(2 ** 20 + 1)), 'exceeds 1048576 bytes once it is decompressed'],
    [GZIP, gzipSync(BODY).subarray(0, 20), 'cannot be decompressed'],
    [{ 'content-encoding': 'br' }, brotliCompressSync(BODY), 'Send it as gzip'],
    [FORM, 'From=Ann&Body=hello', 'send application/json'],
    [FORM, 'payload=%22a&b=%22', 'send application/json'],
    [FORM, 'payload=%22%FF%22', 'send application/json'],
  ])
    expect(await send(headers, body)).toEqual({ status: 400, Message: expect.stringContaining(reason) })
  expect(await bus.published()).toEqual([])
  expect(await send(GZIP, gzipSync(jsonOf(2 ** 20)))).toMatchObject({ status: 200 })
})

test('Basic takes the supplied pair, or a generated one that its owner can reveal', async () => {
  const bus = await startSources()
  const given = await bus.create(
    'a',
    webhook({ BasicHttpAuthConfiguration: { Username: 'shop', Password: 'pä:ssword' } }),
  )
  expect(await given.status(basic('shop:pä:ssword'))).toBe(200)
  for (const pair of ['shop:password', 'other:pä:ssword', '']) expect(await given.status(basic(pair))).toBe(403)

  const generated = await bus.create('b', webhook({ BasicHttpAuthConfiguration: {} }))
  const { Username, Credential } = await bus.call('orders', 'RevealWebhookCredential', generated.ref)
  expect(await generated.status(basic(`${Username}:${Credential.BasicHttpPassword}`))).toBe(200)
  await bus.orders.v2.rotateWebhookCredentials({ ...generated.ref, Credential: { BasicHttpPassword: 'second' } })
  expect(await generated.status(basic(`${Username}:second`))).toBe(200)
})

test("GitHub's signatures", async () => {
  const bus = await startSources()
  const hook = await bus.create('github', hmac(GITHUB, KEY))
  const signed = (value) => ({ 'X-Hub-Signature-256': value })
  expect(await hook.status(signed(`sha256=${hex(BODY)}`))).toBe(200)
  expect(await hook.status(signed(`sha256=${hex(BODY)}`), '{"ok":false}')).toBe(403)
  for (const value of [hex(BODY), 'sha256=', `sha256=${hex(BODY, 'another key entirely')}`])
    expect(await hook.status(signed(value))).toBe(403)
  const legacy = await bus.create('legacy', hmac({ ...GITHUB, Algorithm: 'SHA1', SignaturePrefix: 'sha1=' }, KEY))
  expect(await legacy.status(signed(`sha1=${hex(BODY, KEY, 'sha1')}`))).toBe(200)
})

test("Stripe's signatures, of which any one may match, within the tolerance either way", async () => {
  const bus = await startSources()
  const hook = await bus.create('stripe', hmac(STRIPE, KEY))
  const now = bus.clock.nowMs() / 1000
  const at = (t, signedT = t, scheme = 'v1') =>
    hook.status({ 'Stripe-Signature': `t=${t},v1=${'0'.repeat(64)},${scheme}=${hex(`${signedT}.${BODY}`)}` })
  expect(await Promise.all([at(now), at(now - 300), at(now + 300)])).toEqual([200, 200, 200])
  const refused = [at(now - 301), at(now + 301), at(now, now - 1), at('soon'), at(''), at(now, now, 'v0')]
  expect(await Promise.all(refused)).toEqual(refused.map(() => 403))
})

test('Standard Webhooks, signed by its own library with a generated secret', async () => {
  const bus = await startSources()
  const hook = await bus.create('standard', hmac(STANDARD_WEBHOOKS))
  const { Credential } = await bus.call('orders', 'RevealWebhookCredential', hook.ref)
  const now = new Date(bus.clock.nowMs())
  const signed = (id, signedId = id) =>
    hook.status({
      'webhook-id': id,
      'webhook-timestamp': now.getTime() / 1000,
      'webhook-signature': `v1,b2xk ${new Webhook(Credential.HmacSecretValue).sign(signedId, now, BODY)}`,
    })
  expect([await signed('msg_1'), await signed('msg_2', 'msg_1'), await signed('msg.3')]).toEqual([200, 403, 403])

  const { SecretEncoding, ...rest } = STANDARD_WEBHOOKS
  await bus.orders.v2.updateEventSource({ ...hook.ref, Configuration: hmac(rest) })
  expect(await signed('msg_4')).toBe(200)
})

test('the URL is judged first, then method and size, then the credential, then the JSON', async () => {
  const bus = await startSources({ quotas: { busEventsPerSecond: 1 } })
  const hook = await bus.create('hook', webhook(token('Bearer sesame'), { MetadataHttpHeaders: ['k'] }))
  const ofBytes = (bytes) => JSON.stringify('x'.repeat(bytes - 2))
  for (const url of [hook.url.slice(0, -1), `${hook.url}0`, `${hook.url}/x`])
    expect((await bus.send(url, TOKEN, ofBytes(2 ** 20 + 1), 'PUT')).status).toBe(404)
  expect(await hook.status({}, BODY, 'PUT')).toBe(400)
  expect(await hook.status({}, '')).toBe(400)
  expect(await hook.status({}, ofBytes(2 ** 20 + 1))).toBe(400)
  expect(await hook.status({ k: 'v' }, ofBytes(2 ** 20 - 1))).toBe(400)
  expect(await hook.status({}, 'a=1')).toBe(403)
  expect(await hook.status(TOKEN, 'a=1')).toBe(400)
  expect(await hook.status({ ...TOKEN, k: 'v' }, ofBytes(2 ** 20 - 2))).toBe(200)
  expect(await hook.status(TOKEN)).toBe(429)
  // A credential is read once, so only a webhook that was never called misses it.
  const unused = await bus.create('unused', webhook(token('Bearer sesame')))
  await bus.secrets.erase(await bus.secrets.refs())
  expect([await hook.status(TOKEN), await unused.status(TOKEN)]).toEqual([429, 403])
  await bus.orders.v2.deleteEventSource(hook.ref)
  expect(await hook.status(TOKEN)).toBe(404)
})

test('deduplication is opted into, covers the copied headers, and lasts five minutes', async () => {
  const bus = await startSources()
  const plain = await bus.create('plain', webhook(token('Bearer sesame')))
  const settings = { MetadataHttpHeaders: ['x-id'], DeduplicationConfiguration: { DeduplicationType: 'CONTENT_BASED' } }
  const once = await bus.create('once', webhook(token('Bearer sesame'), settings))
  const codes = []
  const send = async ({ url }, id) => codes.push((await bus.send(url, { ...TOKEN, 'x-id': id })).SuccessCode)
  for (const [hook, id] of [
    [plain, 1],
    [plain, 1],
    [once, 1],
    [once, 2],
    [once, 1],
  ])
    await send(hook, id)
  await bus.clock.advance(5 * MINUTE_MS)
  await send(once, 1)
  expect(codes).toEqual(['PUBLISHED', 'PUBLISHED', 'PUBLISHED', 'PUBLISHED', 'DEDUPLICATED', 'PUBLISHED'])
})

test("a Deny of the webhook's role stops it until the policy goes", async () => {
  const bus = await startSources()
  const hook = await bus.create('hook', webhook(token('Bearer sesame')))
  await bus.setPolicy(allow(`arn:aws:iam::${ORDERS}:role/hook`, 'events:PutWebhookEvents', { Effect: 'Deny' }))
  expect(await bus.send(hook.url, TOKEN)).toEqual({ status: 403, Message: 'Forbidden' })
  await bus.orders.v2.deleteResourcePolicy({ ResourceArn: bus.EventBusArn })
  expect(await hook.status(TOKEN)).toBe(200)
})

test('its owner finds each reason for a rejection, and a flood of one is counted in a few records', async () => {
  const bus = await startSources()
  const hook = await bus.create('hook', webhook(token('Bearer sesame')))
  for (let minute = 0; minute < 14; minute++) {
    for (const guess of ['wrong-1', 'wrong-2']) await hook.status({ 'x-token': guess })
    await bus.clock.advance(MINUTE_MS)
  }
  await hook.status(TOKEN, 'not json')
  await bus.send(`${hook.url}0`)
  await bus.clock.advance(MINUTE_MS)

  const refusals = (await bus.history('hook')).flatMap(({ refusal }) => refusal ?? [])
  const ofToken = refusals.filter(({ message }) => message === 'The token in X-Token does not match')
  expect(ofToken.map(({ unrecorded = 0 }) => 1 + unrecorded)).toEqual([1, 1, 4, 8, 14])
  expect(refusals.filter((each) => !ofToken.includes(each))).toEqual([
    { code: 'InvalidInput', message: 'The body is not JSON' },
  ])
  expect(await bus.history(undefined, bus.billing)).toEqual([])
})

test('behind a proxy, the URL starts with publicUrl', async () => {
  const bus = await startSources({ publicUrl: 'https://hooks.test/bus/' })
  expect((await bus.create('hook', webhook(token()))).url).toMatch(/^https:\/\/hooks\.test\/bus\/webhooks\/\w+$/)
})
