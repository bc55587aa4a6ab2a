import fc from 'fast-check'
import { expect, test } from 'vitest'
import { authorize, isOpenTo } from '../../../domain/policy/authorize.js'
import { entryKeys } from '../../../domain/policy/entry-keys.js'
import { globOf } from '../../../domain/support/glob.js'
import { isPublic, readPolicy } from '../../../domain/policy/policy.js'

const [OWNER, GUEST] = ['111111111111', '222222222222']
const ROLE = `arn:aws:iam::${GUEST}:role/app`
const BUS = `arn:aws:events:us-east-1:${OWNER}:event-busv2/shop/id`

const statement = (more) => ({
  Effect: 'Allow',
  Principal: { AWS: GUEST },
  Action: 'events:PutEvents',
  Resource: BUS,
  ...more,
})
const textOf = (...statements) => JSON.stringify({ Version: '2012-10-17', Statement: statements.map(statement) })

const busWith = (statements) => ({
  arn: BUS,
  tags: { team: 'shop' },
  policies: { default: { document: textOf(...statements), revisionId: 'r' } },
})

const allows = (statements, { principal = { account: GUEST }, action = 'PutEvents', keys = {} } = {}) =>
  'right' in authorize(busWith(statements), principal, action, keys)

test.each([
  [{}, true],
  [{ Principal: { AWS: [OWNER, `arn:aws:iam::${GUEST}:root`] } }, true],
  [{ Principal: { AWS: ROLE } }, false],
  [{ Principal: { AWS: '333333333333' } }, false],
  [{ Action: 'EVENTS:put*' }, true],
  [{ Action: 'events:PutRawEvents' }, false],
  [{ Action: 'eventsv2:PutEvents' }, false],
  [{ Resource: 'arn:aws:events:*:*:event-busv2/sho?/*' }, true],
  [{ Resource: BUS.replace('shop', 'Shop') }, false],
  [{ Condition: { StringEquals: { 'aws:ResourceTag/team': 'shop', 'AWS:PRINCIPALACCOUNT': GUEST } } }, true],
  [{ Condition: { StringEquals: { 'aws:ResourceTag/team': 'shop', 'aws:PrincipalAccount': OWNER } } }, false],
  [{ Condition: { ArnLike: { 'aws:PrincipalArn': `arn:aws:iam::${GUEST}:*` } } }, true],
  [{ Condition: { ArnLike: { 'aws:PrincipalArn': 'arn:*:root' } } }, false],
])('an Allow with %j allows an account: %s', (more, expected) => expect(allows([more])).toBe(expected))

test("the variable in a condition's value stands for each caller's account, and names none of them", () => {
  const own = (Condition) => ({ Principal: '*', Condition })
  const bus = busWith([own({ StringLike: { 'events:source': 'team.${aws:PrincipalAccount}.*' } })])
  const may = (account, source) => 'right' in authorize(bus, { account }, 'PutEvents', { 'events:source': source })
  const OTHER = '333333333333'
  expect([GUEST, OTHER, GUEST].map((account) => may(account, `team.${GUEST}.shop`))).toEqual([true, false, true])
  expect(may(OTHER, `team.${OTHER}.shop`)).toBe(true)
  expect(may(GUEST, 'team.${aws:PrincipalAccount}.shop')).toBe(false)
  expect(allows([own({ StringEqualsIfExists: { 'events:creatorAccount': '${aws:PrincipalAccount}' } })])).toBe(true)

  for (const Condition of [
    { StringEquals: { 'aws:PrincipalAccount': '${aws:PrincipalAccount}' } },
    { ArnLike: { 'aws:PrincipalArn': 'arn:aws:iam::${aws:PrincipalAccount}:*' } },
  ])
    expect(isPublic(readPolicy(textOf(own(Condition))).right)).toBe(true)
})

test('a role is named by its ARN or by its account', () => {
  const principal = { account: GUEST, roleArn: ROLE }
  expect(allows([{ Principal: { AWS: ROLE } }], { principal })).toBe(true)
  expect(allows([{}], { principal })).toBe(true)
})

test.each([
  //                              absent  a      b      a and b
  ['StringEquals', 'a', [false, true, false, false]],
  ['StringNotEquals', 'a', [true, false, true, false]],
  ['StringEqualsIfExists', 'a', [true, true, false, false]],
  ['StringEqualsIgnoreCase', 'A', [false, true, false, false]],
  ['StringNotLike', '?', [true, false, false, false]],
  ['ForAllValues:StringEquals', 'a', [true, true, false, false]],
  ['ForAllValues:StringEquals', ['a', 'b'], [true, true, true, true]],
  ['ForAnyValue:StringEquals', 'a', [false, true, false, true]],
  ['ForAnyValue:StringNotEquals', 'a', [false, false, true, true]],
  ['Null', false, [false, true, true, true]],
  ['Null', 'true', [true, false, false, false]],
])('%s %j, for a key that is absent, a, b, and both', (operator, wanted, expected) => {
  const Condition = { [operator]: { 'events:Metadata/k': wanted } }
  const outcomes = [undefined, 'a', 'b', ['a', 'b']].map((value) =>
    allows([{ Condition }], { keys: { 'events:Metadata/k': value } }),
  )
  expect(outcomes).toEqual(expected)
})

test.each([
  [[{ Condition: { StringEquals: { 'events:Metadata/tenant': 'own' } } }]],
  [[{}, { Effect: 'Deny', Condition: { StringNotEquals: { 'events:Metadata/tenant': 'own' } } }]],
])('an allowed value does not bring in another, listed with it or under a key in another case: %#', (statements) => {
  const requests = [
    { 'events:Metadata/tenant': 'own' },
    { 'events:Metadata/tenant': ['own', 'other'] },
    { 'events:Metadata/tenant': 'other', 'events:Metadata/Tenant': 'own' },
  ]
  expect(requests.map((keys) => allows(statements, { keys }))).toEqual([true, false, false])
})

test('a value too long for the patterns is denied without being compared, even where only a Deny asks', () => {
  const refusalOf = (Condition, length) => {
    const keys = { 'events:Metadata/k': 'a'.repeat(length) }
    return authorize(busWith([{}, { Effect: 'Deny', Condition }]), { account: GUEST }, 'PutEvents', keys).left?.message
  }
  const slow = { StringLike: { 'events:Metadata/k': `*${'a?'.repeat(1000)}b*` } }
  expect(refusalOf(slow, 900)).toBeUndefined()
  expect(refusalOf(slow, 1_000_000)).toMatch(/too long to be compared/)
  expect(refusalOf({ StringLike: { 'events:Metadata/k': 'long-prefix-*' } }, 1_000_000)).toBeUndefined()
})

test.each([
  [[{}], true],
  [[{ Condition: { StringEquals: { 'events:source': 's' } } }], true],
  [[{}, { Effect: 'Deny', Condition: { StringEquals: { 'events:source': 's' } } }], true],
  [[{ Action: '*' }, { Effect: 'Deny' }], true],
  [[{}, { Effect: 'Deny' }], false],
  [[{}, { Effect: 'Deny', Principal: '*', Condition: { StringNotEquals: { 'aws:PrincipalAccount': OWNER } } }], false],
  [[{ Action: ['eventsv2:*', 'events:DeleteEventBus'] }], false],
])('an account knows of a bus only if it can do something there: %#', (statements, expected) =>
  expect(isOpenTo(busWith(statements), { account: GUEST })).toBe(expected),
)

test('a policy can tell a forwarded event from a published one', () => {
  const Condition = {
    Bool: { 'events:eventBusInvocation': true },
    StringEquals: { 'events:SystemMetadata/AwsSource': 's' },
  }
  const keysOf = (forwarded) => entryKeys('PutEvents', { contentType: 'c', source: 's' }, forwarded)
  expect([true, false].map((forwarded) => allows([{ Condition }], { keys: keysOf(forwarded) }))).toEqual([true, false])
})

test('a Deny beats an Allow, and stops the owner only at a webhook', () => {
  const deny = { Effect: 'Deny', Principal: '*', Action: '*' }
  const principal = { account: OWNER }
  expect([allows([{}, deny]), allows([deny, {}]), allows([deny], { principal })]).toEqual([false, false, true])
  expect(allows([deny], { principal, action: 'PutWebhookEvents' })).toBe(false)
  expect(allows([{}], { action: 'PutWebhookEvents' })).toBe(true)
})

test.each([
  [{}, true],
  [{ Effect: 'Deny' }, false],
  [{ Condition: { StringEquals: { 'aws:PrincipalOrgID': 'o-1' } } }, false],
  [{ Condition: { ArnLike: { 'aws:PrincipalArn': `arn:aws:iam::${GUEST}:role/*` } } }, false],
  [{ Condition: { ArnLike: { 'aws:PrincipalArn': 'arn:aws:iam::*:role/app' } } }, true],
  [{ Condition: { StringLike: { 'aws:PrincipalAccount': [GUEST, '*'] } } }, true],
  [{ Condition: { StringNotEquals: { 'aws:PrincipalAccount': GUEST } } }, true],
  [{ Condition: { StringEqualsIfExists: { 'aws:PrincipalOrgID': 'o-1' } } }, true],
  [{ Condition: { 'ForAllValues:StringEquals': { 'aws:PrincipalOrgID': 'o-1' } } }, true],
  [{ Condition: { StringEquals: { 'events:source': 's' } } }, true],
])('a wildcard principal with %j is public: %s', (more, expected) =>
  expect(isPublic(readPolicy(textOf({ Principal: '*', ...more })).right)).toBe(expected),
)

test.each([
  ['{', /not JSON/],
  ['{"Statement":[]}', /Statement must not be empty/],
  [textOf({ NotAction: '*' }), /Statement\[0\] has 'NotAction'/],
  [textOf({}, { Effect: 'allow' }), /Statement\[1\].Effect/],
  [textOf({ Principal: { Service: 'events.amazonaws.com' } }), /has 'Service'/],
  [textOf({ Principal: { AWS: `arn:aws:iam::${GUEST}:user/u` } }), /Principal.AWS has/],
  [textOf({ Resource: undefined }), /Resource is required/],
  [textOf({ Action: 'PutEvents' }), /Action has 'PutEvents'/],
  [textOf({ Condition: { NumericEquals: { 'events:source': 1 } } }), /'NumericEquals' is not a supported operator/],
  [textOf({ Condition: { Bool: { 'aws:SecureTransport': false } } }), /not a supported condition key/],
  [textOf({ Condition: { Null: { 'events:source': 'no' } } }), /must be true or false/],
  [textOf({ Condition: { StringEquals: { 'events:source': '${aws:username}' } } }), /policy variable/],
  [textOf({ Resource: 'arn:aws:events:*:${aws:PrincipalAccount}:*' }), /policy variable/],
  [
    textOf({ Condition: { StringEquals: { 'events:source': '${aws:PrincipalAccount}' } } }).replace('2012', '2008'),
    /Version must be 2012-10-17, since/,
  ],
  [textOf({}).replace('"Effect"', '"Effect":"Deny","Effect"'), /a member twice/],
])('what is not understood is refused: %#', (text, message) => expect(readPolicy(text).left).toMatch(message))

test('a pattern matches what the plain regular expression does', () => {
  const of = (...characters) => fc.string({ unit: fc.constantFrom(...characters), maxLength: 7 })
  fc.assert(
    fc.property(of('a', '.', '*', '?', '😀'), of('a', '.', '\n', '😀'), (pattern, text) => {
      const source = pattern.replaceAll('.', '\\.').replaceAll('?', '.').replaceAll('*', '.*')
      expect(globOf(pattern)(text)).toBe(new RegExp(`^${source}$`, 'su').test(text))
    }),
    { numRuns: 2000 },
  )
})
