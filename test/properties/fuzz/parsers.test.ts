// Each parser refuses what it cannot read, and what it accepts is checked against something other than itself.
import { cbor } from '@smithy/core/cbor'
import fc from 'fast-check'
import * as E from 'fp-ts/lib/Either.js'
import { Readable } from 'node:stream'
import { Webhook } from 'standardwebhooks'
import { expect, test } from 'vitest'
import { readToken } from '../../../domain/aggregates/api-destination/http/oauth.js'
import { classifyResponse } from '../../../domain/targets/http/response.js'
import { BusArn, parseResourceArn, resourceArn } from '../../../domain/aws/arn.js'
import { readImportDocuments } from '../../../domain/aws-import/documents.js'
import { authenticationProblem } from '../../../domain/aggregates/event-source/webhook/authenticate.js'
import { STANDARD_WEBHOOKS } from '../../../domain/aggregates/event-source/webhook/signature.js'
import { readIsoTime } from '../../../domain/support/iso-time.js'
import { readDocument } from '../../../domain/support/json/document.js'
import { writtenMembersOf } from '../../../domain/support/json/members.js'
import { arnGlobOf, globOf } from '../../../domain/support/glob.js'
import { readPolicy } from '../../../domain/policy/policy.js'
import { createAuthenticator } from '../../../infrastructure/api/access/authentication.js'
import { readCbor } from '../../../infrastructure/api/aws/read-cbor.js'
import { readEvents } from '../../../infrastructure/cli/publishing/event-input.js'
import { createSigner } from '../../../infrastructure/client/signer.js'
import { readDocuments } from '../../../infrastructure/support/input/values.js'
import { frame, unframe } from '../../../infrastructure/storage/event-store/payloads.js'
import { checkSettings } from '../../../infrastructure/settings/settings.js'
import { timeOf } from '../../../projections/queries/context/time.js'
import { digestOf, readDigest } from '../../../projections/laws/digest.js'
import { damaged, damagedBytes, INHERITED, misshapen, runs } from './fuzz.js'

const NOW_MS = Date.UTC(2027, 0, 4)
const HOME = 'arn:aws:events:eu-west-1:123456789012'
const BUS = `${HOME}:event-busv2/orders/${'b'.repeat(25)}`
const ROLE = 'arn:aws:iam::123456789012:role/deliver'

const holds = (arbitrary, check, count = 300) =>
  fc.assert(
    fc.asyncProperty(arbitrary, async (value) => void (await check(value))),
    runs(count),
  )

test('CBOR that is damaged is refused as such', () => {
  const sample = cbor.serialize({ Arn: 'a', Entries: [{ Data: Buffer.from('{}'), N: 1.5, M: { k: [true, -70_000] } }] })
  return holds(damagedBytes(sample), (bytes) => {
    const read = E.tryCatch(() => readCbor(bytes), String)
    if (E.isLeft(read)) expect(read.left).toMatch(/The CBOR|nests more than/)
  })
})

test('a signed request is accepted only as it was signed', async () => {
  const accessKeys = [{ id: 'key', secret: 'a-long-enough-secret', account: '123456789012' }]
  const authenticate = createAuthenticator({ accessKeys })
  const sign = createSigner('eu-west-1', { accessKeyId: 'key', secretAccessKey: accessKeys[0].secret })
  const signed = await sign('POST', new URL('http://localhost/api/show?at=2h'), {}, Buffer.from('{}'))
  const { authorization, host, 'x-amz-date': date } = signed
  const sent = { authorization, host, date, path: '/api/show?at=2h', body: '{}' }
  const isAccepted = ({ path, body, date, ...headers }) =>
    E.isRight(
      authenticate(
        { method: 'POST', path, headers: { ...signed, ...headers, 'x-amz-date': date } },
        Buffer.from(body),
        'r',
      ),
    )
  /** Less what the standard leaves out of a signature. */
  const essence = (text) => text.replace(/[\s/&]|%32/g, (mark) => (mark === '%32' ? '2' : ''))
  expect(isAccepted(sent)).toBe(true)
  const change = fc.constantFrom(...Object.keys(sent)).chain((part) => fc.tuple(fc.constant(part), damaged(sent[part])))
  await holds(change, ([part, text]) => {
    // Node gives a byte in each character.
    const arrived = Buffer.from(text).toString('latin1')
    if (isAccepted({ ...sent, [part]: arrived })) expect(essence(arrived)).toBe(essence(sent[part]))
  })
  for (const name of INHERITED)
    expect(isAccepted({ ...sent, authorization: authorization.replace('host', `${name};host`) })).toBe(false)
})

test('a webhook is believed only with its id, its time, its body and its signature', async () => {
  const secret = `whsec_${Buffer.from('a key').toString('base64')}`
  const signature = new Webhook(secret).sign('m1', new Date(NOW_MS), '{}')
  const sent = { id: 'm1', timestamp: String(NOW_MS / 1000), signature, body: '{}' }
  const isBelieved = ({ body, ...parts }) => {
    const headers = new Map(Object.entries(parts).map(([name, value]) => [`webhook-${name}`, value]))
    const auth = { HmacAuthConfiguration: STANDARD_WEBHOOKS }
    return !authenticationProblem({ headers, body: Buffer.from(body) }, auth, { secrets: [secret] }, NOW_MS)
  }
  const change = fc.constantFrom(...Object.keys(sent)).chain((part) => fc.tuple(fc.constant(part), damaged(sent[part])))
  await holds(change, ([part, text]) => {
    const offered = { signature: text.split(' ').map((each) => each.trim()), timestamp: [text.trim()] }[part] ?? [text]
    expect(isBelieved({ ...sent, [part]: text })).toBe(offered.includes(sent[part]))
  })
})

test('an ARN that is accepted can be put together again from its parts', () =>
  holds(damaged(BUS), (arn) => {
    const { kind, name, id, partition, ...home } = parseResourceArn(arn)
    if (BusArn.is(arn)) expect(resourceArn(home, kind, name, id).replace(/:[^:]+/, `:${partition}`)).toBe(arn)
  }))

test('any glob matches itself, and no text that lacks its letters', () =>
  holds(damaged(ROLE, 'arn:aws:iam::*:role/a?b*', '(a|b)+[c]$^'), (pattern) => {
    expect([globOf(pattern)(pattern), arnGlobOf(pattern)(pattern)]).toEqual([true, true])
    expect(globOf(pattern)('')).toBe(/^\**$/.test(pattern))
  }))

test('a policy is refused in words, or can be applied', () => {
  const Condition = { 'ForAnyValue:StringLike': { 'events:source': ['a*'] }, Null: { 'aws:SourceArn': true } }
  const Statement = [{ Effect: 'Allow', Principal: { AWS: [ROLE] }, Action: 'events:Put*', Resource: BUS, Condition }]
  const sample = { Version: '2012-10-17', Statement }
  expect(E.isRight(readPolicy(JSON.stringify(sample)))).toBe(true)
  const texts = misshapen(sample).map((policy) => JSON.stringify(policy) ?? '')
  return holds(fc.oneof(texts, damaged(JSON.stringify(sample))), (text) => {
    const policy = readPolicy(text)
    if (E.isLeft(policy)) return expect(policy.left.length).toBeLessThan(1000)
    for (const { coversAction, coversResource, conditions } of policy.right)
      for (const verdict of [coversAction('a'), coversResource(BUS), ...conditions.map(({ holds }) => holds(['a']))])
        expect(verdict).toBeTypeOf('boolean')
  })
})

test('a time that is accepted can be printed, and is on the day that it names', () =>
  holds(damaged('2027-01-31T23:30:00.412+01:00', '2024-02-29', '2027-03-01 00:00', '1.5h', '90d'), (text) => {
    const timeMs = timeOf(text, NOW_MS)
    if (Number.isNaN(timeMs)) return
    expect(Date.parse(new Date(timeMs).toISOString())).toBe(timeMs)
    const isoText = text.trim().replace(/\s+/g, ' ')
    if (Number.isNaN(readIsoTime(isoText))) expect(timeMs).toBeLessThanOrEqual(NOW_MS)
    else expect(Math.abs(timeMs - Date.parse(isoText.slice(0, 10)))).toBeLessThanOrEqual(48 * 3_600_000)
  }))

const response = (status, headers, body) => ({ kind: 'response', status, headers, body, isCut: false })

test('Retry-After gives a wait that can be stored, or none', () =>
  holds(damaged('120', '-1', 'Mon, 04 Jan 2027 00:10:00 GMT', 'Mon Jan  4 00:10:00 2027'), (value) => {
    const judging = { mask: String, nowMs: NOW_MS, retryEveryStatus: false }
    const { failure } = classifyResponse(response(503, { 'retry-after': value }, Buffer.of()), { request: {} }, judging)
    const { retryAfter: { waitMs } = { waitMs: 1 }, final = false } = failure
    expect(Number.isSafeInteger(waitMs) && (final || waitMs > 0)).toBe(true)
    expect(final).toBe(/^-0*[1-9]\d*$/.test(value.trim()))
  }))

test('a token that is accepted can be sent in a header', () => {
  const sample = { access_token: 'abc', expires_in: '3600', error: 'e', error_description: 'd' }
  const texts = misshapen(sample).map((value) => JSON.stringify(value) ?? '')
  return holds(
    fc.tuple(fc.constantFrom(200, 400), fc.oneof(texts, damaged(JSON.stringify(sample)))),
    ([status, text]) => {
      const token = readToken(response(status, {}, Buffer.from(text)), NOW_MS, String)
      if (E.isLeft(token)) return expect(token.left.reason).toContain(String(status))
      expect(token.right.value).toMatch(/^[ -~]+$/)
      expect(token.right.staleAtMs).not.toBeNaN()
    },
  )
})

const OBJECT = '{"a":[1,{"b":"]\\\\"}],"c\\"":"},\\"","d":9007199254740993}'

test("an object's written members make the same object", () =>
  holds(damaged(OBJECT), (text) => {
    const { value } = readDocument(text) ?? {}
    if (!value || !text.trim().startsWith('{')) return
    expect(JSON.parse(`{${writtenMembersOf(text).map((member) => member.text)}}`)).toEqual(value)
  }))

test.each([readEvents, readDocuments])('%o gives only JSON that its input holds, and no fault for JSON', (read) =>
  holds(damaged(`${OBJECT}\n2\n`, `[${OBJECT},\n2]`, `[${OBJECT},2]`, OBJECT.replace(':', ':\n')), async (text) => {
    const bytes = Buffer.from(text)
    const found = await Readable.from(read(Readable.from([bytes]))).toArray()
    const input = String(bytes).replace(/\r\n?/g, '\n')
    for (const each of found)
      if (each.problem) expect(readDocument(input)).toBeUndefined()
      else expect([readDocument(each.text) !== undefined, input.includes(each.text)]).toEqual([true, true])
    const { value } = readDocument(input) ?? {}
    if (value !== undefined) expect(found.map((each) => JSON.parse(each.text))).toEqual([value].flat())
  }),
)

test('evidence from AWS is refused in words, or keeps its data', () => {
  const SystemMetadata = {
    ContentType: 'application/json',
    'aws:EventId': 'e',
    'aws:IngestionTime': '2026-02-01T09:30:00Z',
  }
  const captured = { Data: JSON.parse(OBJECT), Metadata: { k: 'v' }, SystemMetadata }
  const binary = { Data: 'aGk=', SystemMetadata: { ...SystemMetadata, ContentType: 'application/octet-stream' } }
  const described = {
    SubscriberArn: `${HOME}:subscriber/big/${'s'.repeat(25)}`,
    Name: 'big',
    EventBusArn: BUS,
    InvokeConfiguration: { TargetArn: 'arn:aws:sqs:eu-west-1:123456789012:big', RoleArn: ROLE },
    FilterConfiguration: { Filters: [{ Scope: 'DATA', Pattern: '{"a":[1]}' }] },
    LastModifiedTime: 1_770_000_000,
  }
  const samples = [captured, binary, described, { Messages: [{ Body: JSON.stringify(captured) }] }]
  return holds(fc.oneof(...samples.map(misshapen)), (value) => {
    const document = readDocument(JSON.stringify(value) ?? 'null')
    const importDocuments = readImportDocuments(document)
    if (E.isLeft(importDocuments)) return expect(importDocuments.left).toMatch(/\w+ \w+/)
    const [{ entry, payload } = {}] = importDocuments.right
    if (entry?.contentType === 'application/json' && 'Data' in value)
      expect(JSON.parse(String(payload))).toEqual(document.value.Data)
  })
})

test('settings are refused in words, or are all that was given', () => {
  const sample = {
    keepAlive: true,
    quotas: { buses: 5 },
    routes: { 'arn:aws:sqs:*': 'http://127.0.0.1:1/' },
    endpoints: { sqs: 'http://127.0.0.1:1' },
    accessKeys: [{ id: 'key', secret: 'a-long-enough-secret', account: '123456789012' }],
    resources: { buses: [{ Name: 'orders', Tags: { a: 'b' } }] },
  }
  expect(checkSettings(sample)).toMatchObject({ right: sample })
  return holds(misshapen(sample), (value) => {
    const given = JSON.parse(JSON.stringify({ ...value }))
    const settings = checkSettings(given)
    if (E.isLeft(settings)) expect(settings.left[0]).toMatch(/\w+ \w+/)
    else
      expect(Object.keys(settings.right)).toEqual(
        expect.arrayContaining(Object.keys(given).filter((key) => given[key] !== null)),
      )
  })
})

test("a record's payloads are read back whole, or not at all", () =>
  holds(
    fc
      .array(fc.uint8Array({ maxLength: 8 }), { maxLength: 4 })
      .chain((payloads) => fc.tuple(fc.constant(payloads), damagedBytes(frame(payloads)))),
    ([payloads, blob]) => {
      expect(unframe(frame(payloads))).toEqual(payloads.map((each) => Buffer.from(each)))
      const read = unframe(blob)
      if (read) expect(frame(read)).toEqual(blob)
    },
  ))

test('a digest is read only as it was printed', () => {
  const digest = digestOf(['bus-a', 'events-b'].map((stream) => ({ stream, revision: 3, hash: 'h', timeMs: NOW_MS })))
  return holds(damaged(digest), (text) => expect(E.isRight(readDigest(text))).toBe(text.replace(/\s/g, '') === digest))
})
