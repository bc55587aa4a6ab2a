import { EventBridge } from '@aws-sdk/client-eventbridge'
import { describe, expect, onTestFinished, test, vi } from 'vitest'
import { refuse } from '../../../domain/event-sourcing/refusal.js'
import { held, MINUTE, numbers, SECOND, startScene } from '../../support/scene.js'
import { clientConfig, startTestBus } from '../../support/test-bus.js'

const basic = (Password = 'planted-password', more = {}) => ({
  AuthorizationType: 'BASIC',
  AuthParameters: { BasicAuthParameters: { Username: 'ann', Password }, ...more },
})

const oauth = (ClientSecret = 'planted-client', more = {}) => ({
  AuthorizationType: 'OAUTH_CLIENT_CREDENTIALS',
  AuthParameters: {
    OAuthParameters: {
      AuthorizationEndpoint: 'https://id.test/token',
      HttpMethod: 'POST',
      ClientParameters: { ClientID: 'app', ClientSecret },
      OAuthHttpParameters: { BodyParameters: [{ Key: 'grant_type', Value: 'client_credentials' }] },
    },
    ...more,
  },
})

const secretly = (Key, Value) => ({ Key, Value, IsValueSecret: true })
const Name = 'partner'

const secretsOf = async ({ secrets }) => (await Promise.all((await secrets.refs()).map(secrets.get))).sort()
const stateOf = async ({ classic }) => (await classic.describeConnection({ Name })).ConnectionState

describe('managing', () => {
  const startBus = async (options) => {
    const bus = await startTestBus({ transport: {}, ...options })
    onTestFinished(() => bus.close())
    return bus
  }

  test('Describe gives back everything but the secrets, also after a restart', async () => {
    const bus = await startBus()
    const InvocationHttpParameters = { HeaderParameters: [{ Key: 'A', Value: '1' }, secretly('B', '2')] }
    const now = new Date(bus.clock.nowMs())
    const request = { Name, KmsKeyIdentifier: 'alias/k', ...basic('p', { InvocationHttpParameters }) }
    const { ConnectionArn, ConnectionState } = await bus.classic.createConnection(request)
    expect(ConnectionArn).toMatch(/^arn:aws:events:us-east-1:000000000000:connection\/partner\/[0-9a-f-]{36}$/)
    expect(ConnectionState).toBe('AUTHORIZED')

    await bus.restart({ downMs: MINUTE })
    const { $metadata, ...described } = await bus.classic.describeConnection({ Name })
    const HeaderParameters = [
      { Key: 'A', Value: '1', IsValueSecret: false },
      { Key: 'B', IsValueSecret: true },
    ]
    expect(described).toEqual({
      ...{ Name, ConnectionArn, ConnectionState, AuthorizationType: 'BASIC', KmsKeyIdentifier: 'alias/k' },
      ...{ CreationTime: now, LastModifiedTime: now, LastAuthorizedTime: now },
      SecretArn: expect.stringMatching(/^arn:aws:secretsmanager:.*:events!connection\/partner\/[0-9a-f-]{36}-\w{6}$/),
      AuthParameters: { BasicAuthParameters: { Username: 'ann' }, InvocationHttpParameters: { HeaderParameters } },
    })
  })

  test('every broken constraint comes in one message', async () => {
    const { classic } = await startBus()
    await expect(
      classic.createConnection({ ...basic(), Name: 'a b', AuthorizationType: 'NONE' }),
    ).rejects.toMatchObject({
      name: 'ValidationException',
      $metadata: { httpStatusCode: 400 },
      message:
        "2 validation errors detected: Value 'a b' at 'name' failed to satisfy constraint: Member must satisfy " +
        "regular expression pattern: [\\.\\-_A-Za-z0-9]+; Value 'NONE' at 'authorizationType' failed to satisfy " +
        'constraint: Member must satisfy enum value set: [BASIC, OAUTH_CLIENT_CREDENTIALS, API_KEY]',
    })
  })

  test('a secret is held for exactly as long as a connection uses it', async () => {
    const bus = await startBus()
    const { classic } = bus
    await classic.createConnection({
      Name,
      ...basic('first', { InvocationHttpParameters: { BodyParameters: [secretly('k', 'parameter')] } }),
    })
    await expect(classic.createConnection({ Name, ...basic('refused') })).rejects.toThrow('already exists')
    expect(await secretsOf(bus)).toEqual(['first', 'parameter'])

    await classic.updateConnection({ Name, ...basic('second') })
    expect(await secretsOf(bus)).toEqual(['parameter', 'second'])

    expect(await classic.deauthorizeConnection({ Name })).toMatchObject({ ConnectionState: 'DEAUTHORIZING' })
    expect(await secretsOf(bus)).toEqual([])
    const described = await classic.describeConnection({ Name })
    expect(described).toMatchObject({ ConnectionState: 'DEAUTHORIZED', StateReason: expect.any(String) })
    expect([described.AuthParameters, described.SecretArn]).toEqual([undefined, undefined])

    await classic.updateConnection({ Name, ...basic('third') })
    expect(await classic.deleteConnection({ Name })).toMatchObject({ ConnectionState: 'DELETING' })
    expect(await secretsOf(bus)).toEqual([])
    await expect(classic.describeConnection({ Name })).rejects.toMatchObject({
      name: 'ResourceNotFoundException',
      message: "Failed to describe the connection(s). Connection 'partner' does not exist.",
    })
  })

  test('racing updates leave one secret, the one in use', async () => {
    const bus = await startBus()
    const { ConnectionArn } = await bus.classic.createConnection({ Name, ...basic() })
    await Promise.all(numbers(8).map((n) => bus.classic.updateConnection({ Name, ...basic(`p${n}`) })))
    const { credentials } = bus.runtime.context.projections.connections.byArn(ConnectionArn)
    expect(await bus.secrets.refs()).toEqual([credentials.secretRef])
  })

  test('an update that loses to other writers erases only its own secrets', async () => {
    const bus = await startBus()
    await bus.classic.createConnection({ Name, ...basic('first') })
    vi.spyOn(bus.runtime.context, 'transact').mockImplementationOnce(async (_stream, _origin, decide) => {
      decide(bus.clock.nowMs())
      return refuse('ConcurrentModification', 'Try again.')
    })
    await expect(bus.classic.updateConnection({ Name, ...basic('second') })).rejects.toThrow('Try again.')
    expect(await secretsOf(bus)).toEqual(['first'])
  })

  test('an empty set of parameters comes back empty', async () => {
    const { classic } = await startBus()
    await classic.createConnection({ Name, ...basic('p', { InvocationHttpParameters: {} }) })
    expect((await classic.describeConnection({ Name })).AuthParameters.InvocationHttpParameters).toEqual({})
  })

  test('nothing is recorded until its secrets are stored', async () => {
    const bus = await startBus()
    vi.spyOn(bus.secrets, 'put').mockRejectedValueOnce(new Error('disk full'))
    await expect(bus.classic.createConnection({ Name, ...basic() })).rejects.toMatchObject({
      name: 'InternalException',
    })
    expect((await bus.classic.listConnections({})).Connections).toEqual([])
  })

  test('an erasure that fails is tried again, and one that a crash prevented is done at start-up', async () => {
    const bus = await startBus()
    await bus.classic.createConnection({ Name, ...basic('first') })
    vi.spyOn(bus.secrets, 'erase').mockRejectedValueOnce(new Error('busy'))
    await bus.classic.updateConnection({ Name, ...basic('second') })
    await bus.settle()
    expect(await secretsOf(bus)).toEqual(['second'])

    await bus.secrets.put(new Map([['orphan-0', 'orphan']]))
    await bus.restart()
    expect(await secretsOf(bus)).toEqual(['second'])
  })

  test('racing creates stop at the quota', async () => {
    const { classic } = await startBus({ settings: { quotas: { connections: 2 } } })
    const results = await Promise.allSettled(
      numbers(5).map((n) => classic.createConnection({ Name: `c${n}`, ...basic() })),
    )
    expect(results.flatMap(({ reason }) => reason?.name ?? [])).toEqual(Array(3).fill('LimitExceededException'))
  })

  test("lists a region's connections by name, in pages and under one filter", async () => {
    const { classic, endpoint } = await startBus()
    for (const name of ['b2', 'a', 'b1']) await classic.createConnection({ Name: name, ...basic() })
    await new EventBridge(clientConfig(endpoint, 'eu-west-1')).createConnection({ Name: 'b0', ...basic() })
    await classic.deauthorizeConnection({ Name: 'b1' })
    const names = async (request) => (await classic.listConnections(request)).Connections.map((each) => each.Name)

    const { NextToken } = await classic.listConnections({ Limit: 2 })
    expect(await names({ NextToken })).toEqual(['b2'])
    expect(await names({ NamePrefix: 'b' })).toEqual(['b1', 'b2'])
    expect(await names({ ConnectionState: 'AUTHORIZED' })).toEqual(['a', 'b2'])
    await expect(names({ NextToken: 'junk' })).rejects.toMatchObject({ name: 'ValidationException' })
    await expect(names({ NamePrefix: 'b', ConnectionState: 'AUTHORIZED' })).rejects.toThrow(
      'Failed to list the connection(s). Request failed because only one filter is supported per request, ' +
        'either ConnectionState or NamePrefix.',
    )
  })
})

describe('a destination that refuses an API key', () => {
  test('with stopWhenDeauthorized, deauthorizes the connection once, and nothing is sent until it is updated', async () => {
    const scene = await startScene({ settings: { stopWhenDeauthorized: true } })
    await scene.subscribe()
    scene.answer = () => 401
    await scene.publish(1, 2, 3)
    const sent = scene.requests.length
    await scene.clock.advance(2 * SECOND)

    expect(scene.requests).toHaveLength(sent)
    expect(await scene.eventsOf('ConnectionAuthorizationFailed')).toHaveLength(1)
    const { StateReason, AuthParameters } = await scene.classic.describeConnection({ Name })
    expect(StateReason).toContain("'hook' refused the credentials with HTTP status 401")
    expect(AuthParameters).toEqual({ ApiKeyAuthParameters: { ApiKeyName: 'x-key' } })
    expect(scene.logged.filter(({ level }) => level === 'warn')).toMatchObject([{ reason: StateReason }])

    scene.answer = () => 200
    const ApiKeyAuthParameters = { ApiKeyValue: 'new' }
    await scene.classic.updateConnection({
      Name,
      AuthorizationType: 'API_KEY',
      AuthParameters: { ApiKeyAuthParameters },
    })
    await scene.clock.advance(MINUTE)
    expect(scene.requests.slice(sent).map(({ headers }) => headers['x-key'])).toEqual(['new', 'new', 'new'])
  })

  test('says nothing about the credentials that have replaced it', async () => {
    const scene = await startScene()
    await scene.subscribe()
    const { answer, release } = held()
    scene.answer = () => answer
    await scene.put(1)
    await scene.requested(1)
    await scene.classic.updateConnection({ Name, ...basic() })
    release(401)
    await scene.settle()
    expect(await stateOf(scene)).toBe('AUTHORIZED')
  })
})

describe('OAuth', () => {
  const json = (status, body) => ({ status, body: Buffer.from(JSON.stringify(body)) })

  /** `scene.issue` scripts the token endpoint and `scene.receive` the destination. */
  const startOAuth = async (script = {}, settings = {}) => {
    const scene = await startScene({ settings })
    const to = (path) => scene.requests.filter((request) => request.path.startsWith(path))
    Object.assign(scene, {
      fetches: () => to('/token'),
      tokensSent: () => to('/hook').map(({ headers }) => headers.Authorization.replace('Bearer planted-token-', '')),
      issue: () => json(200, { access_token: `planted-token-${to('/token').length}`, expires_in: 600 }),
      receive: () => 200,
      answer: (request) => (request.path === '/token' ? scene.issue(request) : scene.receive(request)),
      ...script,
    })
    await scene.subscribe()
    const { ConnectionState } = await scene.classic.updateConnection({ Name, ...oauth() })
    expect(ConnectionState).toBe('AUTHORIZING')
    if (!script.issue) await scene.settle()
    return scene
  }

  test('fetches a token unprompted, and again only when a delivery finds it about to expire', async () => {
    const scene = await startOAuth()
    expect(await stateOf(scene)).toBe('AUTHORIZED')
    expect((await scene.classic.describeConnection({ Name })).AuthParameters.OAuthParameters).toEqual({
      AuthorizationEndpoint: 'https://id.test/token',
      HttpMethod: 'POST',
      ClientParameters: { ClientID: 'app' },
      OAuthHttpParameters: {
        BodyParameters: [{ Key: 'grant_type', Value: 'client_credentials', IsValueSecret: false }],
      },
    })
    expect(scene.bodies()).toEqual(['grant_type=client_credentials&client_id=app&client_secret=planted-client'])

    await scene.clock.advance(539 * SECOND)
    await scene.classic.updateConnection({ Name, Description: 'keeps the token' })
    await scene.publish(1)
    await scene.clock.advance(SECOND)
    expect(scene.fetches()).toHaveLength(1)
    await scene.publish(2, 3, 4)
    expect(scene.tokensSent()).toEqual(['1', '2', '2', '2'])
  })

  test('a 401 fails the attempt, and one new token serves every retry', async () => {
    const scene = await startOAuth({ receive: ({ headers }) => (headers.Authorization.endsWith('1') ? 401 : 200) })
    await scene.publish(1, 2)
    expect(scene.fetches()).toHaveLength(2)
    await scene.clock.advance(MINUTE)
    expect(scene.tokensSent()).toEqual(['1', '1', '2', '2'])
    expect(await stateOf(scene)).toBe('AUTHORIZED')
  })

  test('an outage deauthorizes credentials that have never worked, and the next delivery tries them again', async () => {
    const scene = await startOAuth({ issue: () => 503 })
    await scene.settle()
    expect(await scene.classic.describeConnection({ Name })).toMatchObject({
      ConnectionState: 'DEAUTHORIZED',
      StateReason: 'The authorization endpoint returned HTTP status 503.',
    })
    await scene.publish(1)
    scene.issue = () => json(200, { access_token: 'planted-token-late' })
    await scene.clock.advance(MINUTE)
    expect([scene.tokensSent(), await stateOf(scene)]).toEqual([['late'], 'AUTHORIZED'])
  })

  test('a delivery waits for the first token, and uses no retry', async () => {
    const { answer, release } = held()
    const scene = await startOAuth({ issue: () => answer })
    await scene.put(1)
    await scene.v2.listEventBuses({})
    release(json(200, { access_token: 'planted-token-first' }))
    await scene.settle()
    expect([scene.tokensSent(), await scene.eventsOf('DeliveryAttemptsFailed')]).toEqual([['first'], []])
  })

  test.each([
    [false, ['2'], 'AUTHORIZED'],
    [true, [], 'DEAUTHORIZED'],
  ])('after one refused refresh, with stopWhenDeauthorized %s', async (stopWhenDeauthorized, tokens, state) => {
    const scene = await startOAuth({}, { stopWhenDeauthorized })
    await scene.clock.advance(10 * MINUTE)
    scene.issue = () => json(400, { error: 'invalid_client' })
    await scene.publish(1)
    expect([scene.fetches().length, await stateOf(scene)]).toEqual([2, 'DEAUTHORIZED'])
    scene.issue = () => json(200, { access_token: 'planted-token-2' })
    await scene.clock.advance(MINUTE)
    expect([scene.tokensSent(), await stateOf(scene)]).toEqual([tokens, state])
  })

  test('a token endpoint that keeps refusing is asked once a second', async () => {
    const scene = await startOAuth({ issue: () => 401 })
    for (const n of numbers(50)) {
      await scene.publish(n)
      await scene.clock.advance(100)
    }
    expect(scene.fetches().length).toBeGreaterThan(4)
    expect(scene.fetches().length).toBeLessThan(9)
  })

  test('a token of 60 seconds serves for 30', async () => {
    let issued = 0
    const issue = () => json(200, { access_token: `planted-token-${++issued}`, expires_in: 60 })
    const scene = await startOAuth({ issue })
    for (const n of numbers(5)) {
      await scene.publish(n)
      await scene.clock.advance(10 * SECOND)
    }
    expect(scene.tokensSent()).toEqual(['1', '1', '1', '2', '2'])
  })

  test('on refresh an outage fails only the attempt, and a refusal deauthorizes', async () => {
    const scene = await startOAuth()
    await scene.clock.advance(10 * MINUTE)
    scene.issue = () => 503
    await scene.publish(1)
    expect(await stateOf(scene)).toBe('AUTHORIZED')
    scene.issue = () => json(400, { error: 'invalid_client' })
    await scene.clock.advance(MINUTE)

    expect(await stateOf(scene)).toBe('DEAUTHORIZED')
    const [first, second] = (await scene.eventsOf('DeliveryAttemptsFailed')).flatMap(({ attempts }) => attempts)
    expect(first.code).toBe('INVOCATION_DEPENDENCY_INTERNAL')
    expect(second).toMatchObject({ code: 'ACCESS_DENIED', message: expect.stringContaining('invalid_client') })
    expect(scene.tokensSent()).toEqual([])
  })

  test('a late refusal of replaced credentials changes nothing', async () => {
    const { answer, release } = held()
    const issue = ({ body }) => (body.endsWith('=better') ? json(200, { access_token: 'planted-token-b' }) : answer)
    const scene = await startOAuth({ issue })
    await scene.requested(1)
    expect((await scene.classic.describeApiDestination({ Name: 'hook' })).ApiDestinationState).toBe('INACTIVE')
    await scene.classic.updateConnection({ Name, ...oauth('better') })
    release(400)
    await scene.settle()
    await scene.publish(1)
    expect(scene.tokensSent()).toEqual(['b'])
  })

  test('a restart resumes an authorization that had not finished', async () => {
    const scene = await startOAuth()
    const unreadable = vi.spyOn(scene.secrets, 'get').mockRejectedValue(new Error('unreadable'))
    await scene.classic.updateConnection({ Name, ...oauth() })
    await scene.settle()
    expect(await stateOf(scene)).toBe('AUTHORIZING')
    unreadable.mockRestore()
    await scene.restart()
    await scene.settle()
    expect(await stateOf(scene)).toBe('AUTHORIZED')
  })

  test('no secret reaches the ledger, the projections or the log, though every endpoint echoes them', async () => {
    const echo = (request) => json(500, { request, quoted: encodeURIComponent(JSON.stringify(request.headers)) })
    const scene = await startOAuth({ receive: echo })
    const InvocationHttpParameters = {
      HeaderParameters: [secretly('H', 'planted "header"')],
      QueryStringParameters: [secretly('q', 'planted query/')],
      BodyParameters: [secretly('b', 'planted\\body')],
    }
    for (const credentials of [oauth, basic]) {
      await scene.classic.updateConnection({ Name, ...credentials(undefined, { InvocationHttpParameters }) })
      await scene.settle()
      await scene.publish({})
    }
    scene.issue = ({ body }) => json(400, { error: body })
    await scene.classic.updateConnection({ Name, ...oauth() })
    await scene.classic.updateConnection({ Name, ...basic('planted\n') }).catch(() => {})
    await scene.settle()

    const pair = btoa('ann:planted-password')
    const recorded = await scene.recorded()
    const payloads = recorded.flatMap(({ event }) => event.payloads ?? []).map((bytes) => Buffer.from(bytes).toString())
    const kept = JSON.stringify([recorded.map(({ event }) => event), payloads, scene.ports.tables.dump(), scene.logged])
    for (const secret of ['planted-token', 'planted-client', 'planted%20query', pair])
      expect(JSON.stringify(scene.requests)).toContain(secret)
    expect(kept).toContain('client_secret=***')
    expect(kept).toContain('Basic%20***')
    expect(kept).not.toMatch(/planted/)
    expect(kept).not.toContain(pair.slice(0, 12))
  })
})
