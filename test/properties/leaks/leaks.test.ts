// One server is given every kind of secret, rightly and wrongly, and all that it writes or says is searched for them.
import { createHmac } from 'node:crypto'
import { readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { inspect } from 'node:util'
import { expect, onTestFinished, test, vi } from 'vitest'
import { createClient } from '../../../infrastructure/cli/client.js'
import { readConfig } from '../../../infrastructure/cli/config.js'
import { createProgram } from '../../../infrastructure/cli/program.js'
import { inspectServer } from '../../../infrastructure/client/server-inspector.js'
import { importInto, inspectLedger, startServer } from '../../../infrastructure/index.js'
import { QUERY_NAMES } from '../../../infrastructure/queries/registry.js'
import { collect } from '../../../infrastructure/queries/inspector.js'
import { comparedSetUp } from '../../features/declarations/stack.js'
import { run, scratchFolder, serve } from '../../e2e/processes.js'
import { GITHUB, token, webhook } from '../../features/event-sources/fixtures.js'
import { rawEntry, ROLE } from '../../support/scene.js'
import { ECHOES, HOSTILE, startEcho } from './echo.js'
import { createPlanter } from './planted.js'

const ACCOUNT = '000000000000'
const OBEYED = /[^\P{Cc}\n]|\p{Bidi_Control}/u
const PATIENTLY = { timeout: 60_000 }

const { plant, watch, foundIn } = createPlanter()
const inUrl = (name) => encodeURIComponent(plant(name))
const queueArn = (name) => `arn:aws:sqs:us-east-1:${ACCOUNT}:${name}`

const secretParameters = (whose) => ({
  HeaderParameters: [{ Key: 'x-secret', Value: plant(`${whose} header`), IsValueSecret: true }],
  QueryStringParameters: [{ Key: 'hidden', Value: plant(`${whose} query`), IsValueSecret: true }],
  BodyParameters: [{ Key: 'hidden', Value: plant(`${whose} body`), IsValueSecret: true }],
})

const connection = (Name, AuthorizationType, AuthParameters) => ({ Name, AuthorizationType, AuthParameters })
const apiKey = (Name, ApiKeyValue) =>
  connection(Name, 'API_KEY', { ApiKeyAuthParameters: { ApiKeyName: 'x-key', ApiKeyValue } })
const oauth = (Name, AuthorizationEndpoint) =>
  connection(Name, 'OAUTH_CLIENT_CREDENTIALS', {
    OAuthParameters: {
      AuthorizationEndpoint,
      HttpMethod: 'POST',
      ClientParameters: { ClientID: 'shop', ClientSecret: plant('client secret') },
      OAuthHttpParameters: secretParameters('OAuth'),
    },
  })

const subscriber = (Name, TargetArn = Name, more = {}) => ({
  Name,
  Description: 'Tells \u202e nothing',
  EventBusArn: 'orders',
  InvokeConfiguration: { TargetArn, RoleArn: ROLE, ...more },
  RetryPolicy: { MaxRetryAttempts: 0 },
  LogConfiguration: { Level: 'INFO', IncludePayload: 'FULL' },
})

const signingSecret = (name) => `whsec_${btoa(plant(name))}`

const configFor = (host) => ({
  allowLocalTargets: true,
  accessKeys: [{ id: 'admin', account: ACCOUNT, operator: true, secret: plant('access key') }],
  signing: [{ destination: 'key', secrets: [signingSecret('signing secret'), signingSecret('next signing secret')] }],
  routes: {
    [queueArn('routed')]:
      `http://shop:${inUrl('route password')}@${host}/${inUrl('route path')}?key=${inUrl('route query')}`,
  },
  useAws: true,
  endpoints: { sqs: `http://${host}` },
  resources: {
    buses: [{ Name: 'orders' }],
    connections: [
      apiKey('key', { fromEnv: 'PARTNER_KEY' }),
      connection('basic', 'BASIC', {
        BasicAuthParameters: { Username: 'shop', Password: plant('password') },
        InvocationHttpParameters: secretParameters('secret'),
      }),
      oauth('oauth', `http://${host}/token`),
      oauth('denied', `http://${host}/no-token`),
    ],
    apiDestinations: ['key', 'basic', 'oauth'].map((Name) => ({
      Name,
      ConnectionArn: Name,
      HttpMethod: 'POST',
      InvocationEndpoint: `http://${host}/${Name}${Name === 'oauth' ? '/*' : ''}`,
    })),
    subscribers: [
      subscriber('key'),
      subscriber('basic'),
      subscriber('oauth', 'oauth', {
        HttpParameters: {
          PathParameterValues: ['{% $events.Data.note %}'],
          QueryStringParameters: { note: '{% $events.Data.note %}' },
        },
      }),
      subscriber('header', 'key', { HttpParameters: { HeaderParameters: { 'x-note': '{% $events.Data.note %}' } } }),
      subscriber('routed', queueArn('routed')),
      subscriber('queue', queueArn('queue')),
    ],
  },
})

/** Each is refused, and holds a secret that the refusal might quote. */
const malformedCalls = (host, EventBusArn) => {
  const secret = plant('malformed request')
  const source = (auth) => ({ Name: 'bad', EventBusArn, Configuration: webhook(auth, {}, ACCOUNT) })
  return [
    ['CreateConnection', apiKey('bad', `${secret}\n`)],
    ['CreateConnection', apiKey('bad', secret.repeat(20))],
    ['CreateConnection', apiKey('bad', [secret])],
    ['CreateConnection', apiKey('key', secret)],
    ['CreateConnection', connection('bad', 'BASIC', secret)],
    ['CreateConnection', connection('bad', 'BASIC', { BasicAuthParameters: { Username: `shop:${secret}` } })],
    ['CreateConnection', oauth('bad', `https://shop:${inUrl('malformed request')}@${host}/token`)],
    ['UpdateConnection', { Name: 'key', AuthParameters: { InvocationHttpParameters: { HeaderParameters: [secret] } } }],
    ['UpdateApiDestination', { Name: 'key', InvocationEndpoint: `https://shop:${secret}@${host}` }],
    ['CreateEventSource', source(token(` ${secret}`))],
    ['CreateEventSource', source({ StaticTokenAuthConfiguration: secret })],
    [
      'CreateEventSource',
      source({ HmacAuthConfiguration: { ...GITHUB, SecretEncoding: 'BASE64', SecretValue: secret } }),
    ],
    ['CreateEventBus', { Name: HOSTILE }],
  ]
}

const receiveWebhooks = async (call, EventBusArn) => {
  const body = '{"echo":"json","note":"-"}'
  const signature = watch('webhook signature', createHmac('sha256', plant('HMAC key')).update(body).digest('hex'))
  const [Username, Password] = [plant('webhook user'), plant('webhook password')]
  const kinds = [
    [
      { HmacAuthConfiguration: { ...GITHUB, SecretValue: plant('HMAC key') } },
      'x-hub-signature-256',
      `sha256=${signature}`,
    ],
    [
      { BasicHttpAuthConfiguration: { Username, Password } },
      'authorization',
      `Basic ${btoa(`${Username}:${Password}`)}`,
    ],
    [token(plant('webhook token')), 'x-token', plant('webhook token')],
  ]
  let EventSourceArn
  for (const [index, [auth, header, proof]] of kinds.entries()) {
    const Configuration = webhook(auth, { LogConfiguration: { Level: 'INFO', IncludePayload: 'FULL' } }, ACCOUNT)
    const made = await call('CreateEventSource', {
      Name: `hook${index}`,
      EventBusArn,
      Configuration,
      ClientToken: `t${index}`,
    })
    const send = async (value) =>
      (
        await fetch(made.EventSourceDetails.WebhookDetails.WebhookUrl, {
          method: 'POST',
          body,
          headers: { [header]: value },
        })
      ).status
    expect([await send(proof), await send(`x${proof}`)]).toEqual([200, 403])
    EventSourceArn = made.EventSourceArn
  }
  await call('RotateWebhookCredentials', {
    EventSourceArn,
    Credential: { StaticTokenSecretValue: plant('rotated token') },
  })
  await call('RotateWebhookCredentials', { EventSourceArn })
  watch(
    'generated token',
    (await call('RevealWebhookCredential', { EventSourceArn })).Credential.StaticTokenSecretValue,
  )
  return { EventSourceArn, count: kinds.length }
}

/** In this process, because starting one for each command would take most of the test's time. */
const printedBy = (...words) => printedDuring(() => createProgram().parseAsync(words, { from: 'user' }))

const printedDuring = async (work) => {
  let printed = ''
  const write = (chunk) => ((printed += chunk), true)
  const spies = [process.stdout, process.stderr].map((stream) => vi.spyOn(stream, 'write').mockImplementation(write))
  await work().finally(() => spies.forEach((spy) => spy.mockRestore()))
  return printed
}

const filesIn = (folder) => readdirSync(folder, { recursive: true, encoding: 'utf8' }).map((name) => join(folder, name))

test('no secret is written or said, files are private, and text stays text', { timeout: 120_000 }, async () => {
  const [given, made] = [scratchFolder(), scratchFolder()]
  const file = (name, content) => (writeFileSync(join(given, name), content), join(given, name))
  const ledger = join(made, 'new', 'ledger')
  const echo = await startEcho(plant('OAuth token'))
  const env = {
    PARTNER_KEY: plant('API key'),
    LEDGERBUS_SECRETS_KEY: btoa(plant('secrets key')),
    AWS_ACCESS_KEY_ID: 'admin',
    AWS_SECRET_ACCESS_KEY: plant('access key'),
    AWS_SESSION_TOKEN: plant('session token', '/+/+'),
    AWS_EC2_METADATA_DISABLED: 'true',
  }
  for (const name of ['AWS_ACCESS_KEY_ID', 'AWS_SECRET_ACCESS_KEY']) vi.stubEnv(name, env[name])
  vi.stubEnv('LEDGERBUS_PROJECTIONS', join(made, 'projections'))
  onTestFinished(() => void vi.unstubAllEnvs())
  const server = await serve(ledger, ['--config', file('config.json', JSON.stringify(configFor(echo.host)))], { env })
  const { endpoint } = server
  const [call, inspector] = [createClient(endpoint, 'us-east-1'), inspectServer(endpoint)]
  /** By where it came from. What is `shown` reaches a terminal as it is. */
  const [answered, shown] = [{}, {}]

  const states = async () =>
    (await call('ListConnections', {})).Connections.map(({ ConnectionState }) => ConnectionState)
  await expect.poll(states, PATIENTLY).toEqual(['AUTHORIZED', 'DEAUTHORIZED', 'AUTHORIZED', 'AUTHORIZED'])
  const [{ EventBusArn }] = (await call('ListEventBuses', {})).EventBuses
  const Entries = Object.keys(ECHOES).map((name) => ({
    ...rawEntry({ echo: name, note: HOSTILE }),
    Metadata: { note: HOSTILE },
  }))
  const event = (await call('PutRawEvents', { EventBusArn, Entries })).Entries[0].EventId
  const { EventSourceArn, count } = await receiveWebhooks(call, EventBusArn)
  const verdicts = async () => {
    const rows = (await collect(inspector.events({ bus: 'orders' }))).filter(({ eventId }) => eventId)
    const explained = await Promise.all(rows.map(({ eventId }) => inspector.explain({ event: eventId })))
    answered.explanations = JSON.stringify(explained)
    return explained.flatMap(({ subscribers }) => subscribers.map(({ verdict }) => verdict))
  }
  await expect.poll(verdicts, PATIENTLY).toEqual(Array(6 * (Entries.length + count)).fill('dropped'))
  for (const { headers } of echo.requests) watch('our signature', headers['webhook-signature'] ?? '')

  // The search works: it finds in each way of echoing what was sent.
  expect(foundIn(echo.requests.map(({ said }) => said).join(' '))).toEqual([
    ...['API key', 'OAuth body', 'OAuth header', 'OAuth query', 'OAuth token', 'client secret', 'our signature'],
    ...['password', 'route password', 'route path', 'route query', 'secret body', 'secret header', 'secret query'],
    'session token',
  ])
  for (const [name, say] of Object.entries(ECHOES)) expect(foundIn(say([env.PARTNER_KEY])), name).toEqual(['API key'])

  // An event's text is one segment and one parameter of a URL, and makes no header.
  const encoded = encodeURIComponent(HOSTILE)
  expect(echo.requests.map(({ url }) => url)).toContain(`/oauth/${encoded}?note=${encoded}`)
  expect(echo.requests.filter(({ headers }) => headers.forged || headers['x-note']?.includes('DROP'))).toEqual([])

  for (const [index, [operation, input]] of malformedCalls(echo.host, EventBusArn).entries())
    answered[`refusal ${index}`] = await call(operation, input).then(() => expect.fail(operation), String)
  for (const Name of ['key', 'basic', 'oauth', 'denied'])
    answered[`connection ${Name}`] = JSON.stringify(await call('DescribeConnection', { Name }))
  answered.destination = JSON.stringify(await call('DescribeApiDestination', { Name: 'key' }))
  answered.source = JSON.stringify(await call('DescribeEventSource', { EventSourceArn }))
  for (const [name, secret] of [
    ['metrics', env.AWS_SECRET_ACCESS_KEY],
    ['refused metrics', plant('wrong key')],
  ]) {
    const headers = { authorization: `Basic ${btoa(`admin:${secret}`)}` }
    shown[name] = await (await fetch(`${endpoint}/metrics`, { headers })).text()
  }
  expect(shown.metrics).toContain('subscriber/routed/')
  expect(shown.metrics).not.toContain('forged')

  const [created] = await collect(inspector.history({ resource: 'orders/basic' }))
  const questions = {
    explain: { event },
    events: { bus: 'orders' },
    newestEvents: { bus: 'orders', contains: 'DROP TABLE' },
    show: { resource: 'denied' },
    diff: { resource: 'denied', from: '1h' },
    whatIf: { subscriber: 'orders/basic', update: { Description: 'new' } },
    whatIfSetUp: { setUp: comparedSetUp() },
    redrive: { subscriber: 'orders/basic', dryRun: true },
    erase: { bus: 'orders', contains: 'echo', reason: 'A test', dryRun: true },
    dismiss: { subscriber: 'orders/basic', dryRun: true },
    update: { subscriber: 'orders/basic', set: { Description: 'new' }, dryRun: true },
    activity: { subscriber: 'orders/basic' },
    outcome: { subscriber: 'orders/basic', requestId: created.caller.requestId },
    record: { stream: 'declarations', revision: 1 },
    logs: { resource: 'orders/basic' },
  }
  for (const name of QUERY_NAMES) {
    const answer = await inspector[name](questions[name] ?? {})
    answered[name] = JSON.stringify(Symbol.asyncIterator in answer ? await collect(answer) : answer)
  }

  const bundle = join(made, 'bundle.jsonl')
  for (const words of [
    ...[['list'], ['log'], ['history'], ['show', 'denied'], ['show', 'orders/key'], ['events', 'orders']],
    ...[
      ['explain', event],
      ['explain', event, '--subscriber', 'basic'],
      ['logs', 'orders/basic'],
      ['logs', 'hook2'],
    ],
    ...['show', 'history'].map((command) => [command, 'key', '--kind', 'api-destination']),
    ...[['verify'], ['export', bundle]],
  ])
    shown[words.join(' ')] = await printedBy(...words, '--ledger', ledger)
  expect(shown['show key --kind api-destination']).toContain('signed with 2 secrets')
  expect(shown['history key --kind api-destination']).toContain('created api-destination key')
  shown.call = await printedBy('call', 'DescribeConnection', '{"Name":"denied"}', '--endpoint', endpoint)
  shown.import = await printedBy('import', bundle, '--ledger', join(made, 'copy'))
  expect(shown['events orders']).toContain('\\u202e')

  shown['library log'] = await printedDuring(async () => {
    const resources = { connections: [oauth('denied', `http://${echo.host}/no-token`)] }
    const { inspector, close } = await startServer({ ledger: 'memory:', port: 0, allowLocalTargets: true, resources })
    await expect.poll(async () => (await collect(inspector.resources({})))[0].state, PATIENTLY).toBe('DEAUTHORIZED')
    await close()
  })
  expect(shown['library log']).toContain('DROP TABLE')

  const secret = plant('bad input')
  const url = (scheme) => `${scheme}://shop:${inUrl('URL password')}@${echo.host}`
  const badConfig = {
    accessKeys: [{ id: 'admin', account: ACCOUNT, secret: [secret] }, secret],
    signing: secret,
    publicUrl: url('https'),
    routes: { '*': url('ftp'), [url('http')]: queueArn('routed') },
    endpoints: { sqs: url('http') },
    resources: { connections: [apiKey('key', { fromEnv: secret }), apiKey('long', secret.repeat(20))] },
  }
  const other = join(made, 'other')
  const secretsKey = env.LEDGERBUS_SECRETS_KEY
  const failures = [
    () => readConfig(file('wrong.json', JSON.stringify(badConfig))),
    () => readConfig(file('broken.json', `{"secret": ${secret}}`)),
    () => importInto(other, [file('broken.jsonl', `{"Password": ${secret}}`)]),
    () => startServer({ port: 0, ledger: other, secretsKey: secret }),
    () => startServer({ port: 0, ledger: 'memory:', signing: [{ destination: 'key', secrets: [secret] }] }),
    () => startServer({ port: 0, ledger: `${url('postgres')}/shop?password=${inUrl('URL password')}`, secretsKey }),
    () => inspectLedger(`${url('postgres')}x/shop`),
    () => inspectLedger(`${url('esdb')}?tls=false&maxDiscoverAttempts=1&discoveryInterval=1`),
    () => inspectServer(url('http')).overview({}),
  ]
  // A program that uses the library may log an error whole, with its causes.
  const whole = (error) => inspect(error, { depth: 8 })
  for (const [index, fail] of failures.entries())
    answered[`failure ${index}`] = await fail().then(() => expect.fail(`failure ${index}`), whole)
  for (const words of [
    ['import', url('postgres'), '--ledger', other],
    ['call', JSON.stringify(apiKey('key', secret))],
  ]) {
    const { status, stdout, stderr } = await run(words, { cwd: made })
    expect(status, stderr).toBeGreaterThan(0)
    shown[`wrong ${words[0]}`] = stdout + stderr
  }

  // While it runs, SQLite's side files are there too.
  const open = filesIn(made).filter((path) => process.platform !== 'win32' && statSync(path).mode & 0o077)
  const { stdout, stderr } = await server.stop()
  shown['server log'] = stdout + stderr
  shown['subscriber log'] = readFileSync(join(ledger, 'subscriber-logs.jsonl'), 'utf8')
  const stored = filesIn(made).filter((path) => statSync(path).isFile())
  const everything = [
    ...Object.entries({ ...answered, ...shown }),
    ...stored.map((path) => [path, readFileSync(path, 'latin1')]),
  ]

  expect({
    leaks: everything.flatMap(([place, text]) => foundIn(text).map((name) => `${name} in ${place}`)),
    obeyed: Object.keys(shown).filter((place) => OBEYED.test(shown[place])),
    open,
  }).toEqual({ leaks: [], obeyed: [], open: [] })
})
