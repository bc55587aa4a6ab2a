import * as E from 'fp-ts/lib/Either.js'
import { describe, expect, test } from 'vitest'
import { decodeRequest } from '../../../../domain/aws/violations.js'
import { CreateConnectionRequest, UpdateConnectionRequest } from '../../../../domain/aggregates/connection/requests.js'
import { extractSecrets } from '../../../../domain/aggregates/connection/extract-secrets.js'
import { secretRefs } from '../../../../domain/aggregates/connection/state.js'
import { givenConnection as given } from '../../../../infrastructure/testing/given/index.js'

const home = { account: '000000000000', region: 'eu-west-1' }
const arn = 'arn:aws:events:eu-west-1:000000000000:connection/crm/abcdef-1'

const fold = (history) => given(...history).state
const refusal = (code, message) => E.left({ code, message: expect.stringContaining(message) })

const sealed = (request) => extractSecrets({ Name: 'crm', ...request }, 'new').right.request
const create = (request, facts = {}) => ({
  type: 'CreateConnection',
  request: sealed(request),
  ...{ home, id: 'abcdef-1', secretId: 'label', allowLocalTargets: false, quotas: {}, existing: 0, ...facts },
})
const update = (request) => ({ type: 'UpdateConnection', request: sealed(request), allowLocalTargets: false })

const BasicAuthParameters = { Username: 'ann', Password: 'hunter2' }
const ApiKeyAuthParameters = { ApiKeyName: 'X-Key', ApiKeyValue: 'hunter2' }
const basicRequest = { AuthorizationType: 'BASIC', AuthParameters: { BasicAuthParameters } }
const oauthRequest = (AuthorizationEndpoint) => ({
  AuthorizationType: 'OAUTH_CLIENT_CREDENTIALS',
  AuthParameters: {
    OAuthParameters: {
      AuthorizationEndpoint,
      HttpMethod: 'POST',
      ClientParameters: { ClientID: 'app', ClientSecret: 'hunter2' },
    },
  },
})

const basic = { type: 'BASIC', username: 'ann', secretRef: 'old-0' }
const oauth = {
  type: 'OAUTH_CLIENT_CREDENTIALS',
  endpoint: 'https://id.test/token',
  method: 'POST',
  clientId: 'app',
  secretRef: 'old-0',
  parameters: { body: [{ key: 'scope', secretRef: 'old-1' }] },
}
const created = (credentials, more = {}) => ({ type: 'ConnectionCreated', arn, secretArn: 's', credentials, ...more })
const accepted = expect.objectContaining({ type: 'ConnectionUpdateAccepted' })
const replaced = (credentials) => ({ type: 'ConnectionCredentialsReplaced', arn, credentials })
const failed = { type: 'ConnectionAuthorizationFailed', arn, reason: 'refused' }
const deauthorized = { type: 'ConnectionDeauthorized', arn }
const deleted = { type: 'ConnectionDeleted', arn }

describe('creating', () => {
  test('records references where the secrets were', () => {
    const HeaderParameters = [
      { Key: 'A', Value: 'open' },
      { Key: 'B', Value: 'closed', IsValueSecret: true },
    ]
    const AuthParameters = { BasicAuthParameters, InvocationHttpParameters: { HeaderParameters } }
    expect(given().when(create({ ...basicRequest, AuthParameters }))).toStrictEqual(
      E.right([
        {
          type: 'ConnectionCreated',
          arn,
          secretArn: 'arn:aws:secretsmanager:eu-west-1:000000000000:secret:events!connection/crm/label-abcdef',
          credentials: { ...basic, secretRef: 'new-0' },
          parameters: {
            headers: [
              { key: 'A', value: 'open' },
              { key: 'B', secretRef: 'new-1' },
            ],
          },
        },
      ]),
    )
    expect([...extractSecrets({ Name: 'crm', AuthParameters }, 'new').right.secrets]).toEqual([
      ['new-0', 'hunter2'],
      ['new-1', 'closed'],
    ])
  })

  test.each([
    [{}, 'exactly one authorization type'],
    [{ BasicAuthParameters, ApiKeyAuthParameters }, 'exactly one authorization type'],
    [{ ApiKeyAuthParameters }, 'AuthorizationType BASIC needs BasicAuthParameters'],
  ])('needs the one block for its type, not %j', (AuthParameters, message) => {
    expect(given().when(create({ ...basicRequest, AuthParameters }))).toEqual(refusal('Validation', message))
  })

  test('a name is taken until its connection is deleted', () => {
    const message = "Failed to create the connection(s). A connection with name 'crm' already exists."
    expect(given(created(basic)).when(create(basicRequest))).toEqual(refusal('ResourceAlreadyExists', message))
    expect(given(created(basic), deleted).when(create(basicRequest)).right).toHaveLength(1)
  })

  test('stops at the quota', () => {
    const quotas = { connections: 2 }
    expect(given().when(create(basicRequest, { quotas, existing: 1 })).right).toHaveLength(1)
    expect(given().when(create(basicRequest, { quotas, existing: 2 }))).toEqual(refusal('LimitExceeded', 'quota of 2'))
  })

  test('a plain HTTP token endpoint needs the operator to allow it', () => {
    const request = oauthRequest('http://id.test/token')
    expect(given().when(create(request)).left.message).toMatch(/AuthorizationEndpoint.*--allow-local-targets/)
    expect(given().when(create(request, { allowLocalTargets: true })).right).toHaveLength(1)
  })
})

describe('updating', () => {
  test('keeps the members of a block that it omits', () => {
    const command = update({ AuthorizationType: 'BASIC', AuthParameters: { BasicAuthParameters: { Username: 'bo' } } })
    const supplied = ['AuthorizationType', 'AuthParameters.BasicAuthParameters.Username']
    expect(given(created(basic)).when(command)).toEqual(
      E.right([{ type: 'ConnectionUpdateAccepted', arn, supplied }, replaced({ ...basic, username: 'bo' })]),
    )
  })

  test('replaces a set of parameters whole', () => {
    const AuthParameters = {
      OAuthParameters: { OAuthHttpParameters: { QueryStringParameters: [{ Key: 'q' }] } },
      InvocationHttpParameters: {},
    }
    const history = created(oauth, { parameters: { headers: [{ key: 'A', value: '1' }] } })
    expect(given(history).when(update({ AuthorizationType: oauth.type, AuthParameters })).right).toEqual([
      accepted,
      replaced({ ...oauth, parameters: { query: [{ key: 'q' }] } }),
      { type: 'ConnectionParametersReplaced', arn, parameters: {} },
    ])
  })

  test('records only what changed', () => {
    const history = created(basic, { description: 'same' })
    expect(given(history).when(update({ Description: 'same', KmsKeyIdentifier: 'alias/k' })).right).toEqual([
      accepted,
      { type: 'ConnectionKmsKeyChanged', arn, kmsKeyIdentifier: 'alias/k' },
    ])
  })

  test.each([{}, { AuthParameters: { BasicAuthParameters } }, { AuthorizationType: 'BASIC' }])(
    'refuses %j as too little',
    (request) => {
      expect(given(created(basic)).when(update(request))).toEqual(
        refusal('Validation', 'At least one of the following'),
      )
    },
  )

  test('ignores credentials for another type unless the type changes too', () => {
    const AuthParameters = { ApiKeyAuthParameters }
    const { when } = given(created(basic))
    expect(when(update({ AuthorizationType: 'BASIC', AuthParameters })).right).toEqual([accepted])
    expect(when(update({ AuthorizationType: 'API_KEY', AuthParameters })).right).toEqual([
      accepted,
      replaced({ type: 'API_KEY', header: 'X-Key', secretRef: 'new-0' }),
    ])
  })

  test('a new type inherits nothing, not even the secret', () => {
    const { when } = given(created(basic))
    const AuthParameters = { ApiKeyAuthParameters: { ApiKeyName: 'X-Key' } }
    expect(when(update({ AuthorizationType: 'API_KEY', AuthParameters }))).toEqual(refusal('Validation', 'ApiKeyValue'))
    expect(when(update({ AuthorizationType: 'API_KEY', Description: '' }))).toEqual(
      refusal('Validation', 'needs ApiKeyAuthParameters'),
    )
  })

  test('a refused connection keeps its credentials, and a deauthorized one needs them all again', () => {
    const command = update({ AuthorizationType: 'BASIC', AuthParameters: { BasicAuthParameters: { Password: 'p' } } })
    const recovery = given(created(basic), failed).when(command).right
    expect(fold([created(basic), failed, ...recovery])).toMatchObject({ status: 'AUTHORIZED' })
    expect(fold([created(basic), failed, ...recovery])).not.toHaveProperty('reason')

    const { when } = given(created(basic), deauthorized)
    expect(when(command)).toEqual(refusal('Validation', 'Username must be given'))
    expect(when(update({ Description: '', AuthParameters: { InvocationHttpParameters: {} } }))).toEqual(
      refusal('Validation', 'needs BasicAuthParameters'),
    )
  })
})

describe('verdicts on credentials', () => {
  const tried = { arn, credentialsVersion: 1 }
  const confirm = { type: 'ConfirmAuthorization', tried }
  const fail = { type: 'FailAuthorization', tried, reason: 'refused', final: false, nowMs: 0 }

  test('are recorded once', () => {
    const authorized = { type: 'ConnectionAuthorized', arn }
    expect(given(created(oauth)).when(confirm)).toEqual(E.right([authorized]))
    expect(given(created(oauth), authorized).when(confirm)).toEqual(E.right([]))
    expect(given(created(oauth), authorized).when(fail)).toEqual(E.right([failed]))
    expect(given(created(oauth), failed).when(fail)).toEqual(E.right([]))
  })

  test('a success authorizes refused credentials again, and the reason goes', () => {
    const recovery = given(created(basic), failed).when(confirm).right
    expect(recovery).toEqual([{ type: 'ConnectionAuthorized', arn }])
    expect(fold([created(basic), failed, ...recovery])).not.toHaveProperty('reason')
  })

  test('a final refusal also stops credentials that were being retried', () => {
    expect(given(created(basic), failed).when({ ...fail, final: true })).toEqual(E.right([{ ...failed, final: true }]))
  })

  test.each([
    ['refused finally', [{ ...failed, final: true }]],
    ['replaced', [replaced(oauth)]],
    ['withdrawn', [deauthorized]],
    ['deleted', [deleted]],
    ['deleted and made again', [deleted, created(oauth, { arn: `${arn}0` })]],
  ])('are ignored once the credentials were %s', (_, since) => {
    expect(given(created(oauth), ...since).when(confirm)).toEqual(E.right([]))
    expect(given(created(oauth), ...since).when(fail)).toEqual(E.right([]))
  })
})

test('deauthorizing lets go of every secret, and repeating it records nothing', () => {
  const history = created(oauth, { parameters: { query: [{ key: 'k', secretRef: 'old-2' }] } })
  const command = { type: 'DeauthorizeConnection', name: 'crm' }
  expect(secretRefs(fold([history])).sort()).toEqual(['old-0', 'old-1', 'old-2'])
  expect(given(history).when(command)).toEqual(E.right([deauthorized]))
  expect(secretRefs(fold([history, deauthorized]))).toEqual([])
  expect(given(history, deauthorized).when(command)).toEqual(E.right([]))
})

test.each([
  ['update', update({ Description: '' })],
  ['deauthorize', { type: 'DeauthorizeConnection', name: 'crm' }],
  ['delete', { type: 'DeleteConnection', name: 'crm' }],
])('cannot %s a deleted connection', (verb, command) => {
  expect(given(created(basic), deleted).when(command)).toEqual(
    refusal('ResourceNotFound', `Failed to ${verb} the connection(s). Connection 'crm' does not exist.`),
  )
})

describe('requests', () => {
  test.each([
    [{ InvocationConnectivityParameters: {} }, 'InvocationConnectivityParameters is not valid'],
    [{ AuthParameters: { ConnectivityParameters: {} } }, 'Private connectivity'],
    [
      { AuthParameters: { InvocationHttpParameters: { BodyParameters: [{ Key: 'pin', IsValueSecret: true }] } } },
      "'pin' has no Value",
    ],
  ])('%j is refused', (request, message) => {
    expect(extractSecrets({ Name: 'crm', ...request }, 'new')).toEqual(refusal('Validation', message))
  })

  test.each([
    ['basicAuthParameters.password', { BasicAuthParameters: { Password: 'hunter2\n' } }],
    ['basicAuthParameters.username', { BasicAuthParameters: { Username: 'ann:hunter2' } }],
    ['apiKeyValue', { ApiKeyAuthParameters: { ApiKeyValue: 'hunter2'.repeat(80) } }],
    ['clientSecret', { OAuthParameters: { ClientParameters: { ClientSecret: 'hunter2\0' } } }],
    ['1.member.value', { InvocationHttpParameters: { HeaderParameters: [{ Key: 'A', Value: 'hunter2\r\nB: 1' }] } }],
  ])('a bad %s is named and not quoted', (member, AuthParameters) => {
    const { message } = decodeRequest(UpdateConnectionRequest, { Name: 'crm', AuthParameters }, 'Validation').left
    expect(message).toContain(member)
    expect(message).not.toContain('hunter2')
  })

  test('a password may have a colon', () => {
    const AuthParameters = { BasicAuthParameters: { Username: 'ann', Password: 'a:b' } }
    expect(CreateConnectionRequest.is({ Name: 'crm', ...basicRequest, AuthParameters })).toBe(true)
  })
})
