import { expect, test, vi } from 'vitest'
import { BILLING, outcomeOf } from '../api/accounts-fixtures.js'
import { startCluster } from '../cluster/cluster.js'
import { MINUTE_MS, service, startSources, token, webhook } from './fixtures.js'

const start = async () => {
  const bus = await startSources()
  const hook = await bus.create('hook', webhook(token('secret-1')))
  const rotate = (StaticTokenSecretValue?, ClientToken?) =>
    bus.orders.v2.rotateWebhookCredentials({
      ...hook.ref,
      ClientToken,
      Credential: StaticTokenSecretValue && { StaticTokenSecretValue },
    })
  const accepted = async () => {
    const tokens = ['secret-1', 'secret-2', 'secret-3']
    const statuses = await Promise.all(tokens.map((each) => hook.status({ 'x-token': each })))
    return tokens.filter((_, index) => statuses[index] === 200)
  }
  const stored = async () => (await bus.storedSecrets()).filter((each) => each.startsWith('secret-')).sort()
  return { bus, hook, rotate, accepted, stored }
}

test('only the last replaced credential works, for 15 minutes, and is then erased even across a restart', async () => {
  const { bus, hook, rotate, accepted, stored } = await start()
  const { SecretArn } = await rotate('secret-2')
  expect(SecretArn).toBe(hook.created.EventSourceDetails.WebhookDetails.SecretArn)
  expect(SecretArn).toContain(':secret:events-webhook!')
  expect(await accepted()).toEqual(['secret-1', 'secret-2'])
  await bus.clock.advance(MINUTE_MS)
  await rotate('secret-3')
  await bus.restart()
  await bus.clock.advance(15 * MINUTE_MS - 1)
  expect([await accepted(), await stored()]).toEqual(Array(2).fill(['secret-2', 'secret-3']))
  await bus.clock.advance(1)
  expect([await accepted(), await stored()]).toEqual([['secret-3'], ['secret-3']])

  await bus.call('orders', 'DeleteEventSource', hook.ref)
  expect(await bus.secrets.refs()).toEqual([])
  const ledger = JSON.stringify(await bus.recorded(), (_, value) => (typeof value === 'bigint' ? 0 : value))
  expect(ledger + JSON.stringify(bus.logged)).not.toContain('secret-')
})

test('a retry does not rotate, unless it supplied a value that a later rotation replaced', async () => {
  const { bus, rotate, accepted, stored } = await start()
  await rotate('secret-2', 'a')
  await rotate('secret-2', 'a')
  expect([await accepted(), await stored()]).toEqual(Array(2).fill(['secret-1', 'secret-2']))
  expect(await outcomeOf(rotate('secret-3', 'a'))).toBe('IdempotentParameterMismatch')
  await rotate(undefined, 'b')
  await rotate('secret-3', 'c')
  await rotate(undefined, 'b')
  expect(await accepted()).toEqual(['secret-3'])
  await rotate('secret-2', 'a')
  expect([await accepted(), await stored()]).toEqual([['secret-2'], ['secret-2']])
  await bus.clock.advance(8 * 60 * MINUTE_MS)
  await rotate('secret-3', 'a')
  await bus.clock.advance(15 * MINUTE_MS)
  expect(await stored()).toEqual(['secret-3'])
})

test('a rotation is refused for another type, a source that is no webhook, and the 25th time in a day', async () => {
  const { bus, hook, rotate } = await start()
  const { ref } = await bus.create('s3', service())
  for (const request of [ref, { ...hook.ref, Credential: { BasicHttpPassword: 'secret-2' } }])
    expect(await bus.call('orders', 'RotateWebhookCredentials', request)).toBe('InvalidInput')
  for (let count = 0; count < 24; count++) await bus.call('orders', 'RotateWebhookCredentials', hook.ref)
  expect(await outcomeOf(rotate())).toBe('LimitExceeded')
  await bus.clock.advance(24 * 60 * MINUTE_MS)
  expect(await outcomeOf(rotate())).toBe('ok')
})

test('a rotation replaces a secret that was lost, but cannot replace a username', async () => {
  const { bus, rotate, accepted } = await start()
  const { ref } = await bus.create('basic', webhook({ BasicHttpAuthConfiguration: {} }))
  await bus.secrets.erase(await bus.secrets.refs())
  await rotate('secret-2')
  expect(await accepted()).toEqual(['secret-2'])
  for (const operation of ['RotateWebhookCredentials', 'RevealWebhookCredential'])
    expect((await bus.runtime.service('v2', operation, ref, bus.owner)).left).toEqual({
      code: 'InvalidState',
      message: expect.stringContaining('create it again'),
    })
})

test('a rotation that is repeated or refused leaves nothing waiting for the end of the grace', async () => {
  const { bus, rotate } = await start()
  await rotate('secret-2', 'a')
  const at = vi.spyOn(bus.runtime.context.clock, 'at')
  await rotate('secret-2', 'a')
  expect(await outcomeOf(rotate('secret-3', 'a'))).not.toBe('ok')
  expect(at.mock.calls.filter(([dueMs]) => dueMs === bus.clock.nowMs() + 15 * MINUTE_MS)).toEqual([])
})

test("a secret store that fails is a 403, with the cause in the server's log and none in the answer", async () => {
  const { bus, hook } = await start()
  vi.spyOn(bus.secrets, 'get').mockRejectedValueOnce(new Error('The disk has gone'))
  expect(await bus.send(hook.url, { 'x-token': 'secret-1' })).toEqual({ status: 403, Message: 'Forbidden' })
  expect(JSON.stringify(bus.logged)).toContain("A webhook's credential could not be read")
})

test('every node takes a rotation at once, and ends the grace of one that a dead node made', async () => {
  const { nodes, clock, secrets } = await startCluster(['a', 'b'])
  const { EventBusArn } = await nodes.a.call('CreateEventBus', { Name: 'orders' })
  const Configuration = webhook(token('secret-1'), {}, '000000000000')
  const created = await nodes.a.call('CreateEventSource', { Name: 'hook', EventBusArn, Configuration })
  const urlId = created.EventSourceDetails.WebhookDetails.WebhookUrl.split('/').at(-1)
  const takes = async (secret) => {
    const request = { urlId, method: 'POST', rawHeaders: ['X-Token', secret], body: Buffer.from('1'), requestId: 'r' }
    return 'right' in (await nodes.b.runtime.webhooks.receive(request))
  }
  const Credential = { StaticTokenSecretValue: 'secret-2' }
  await nodes.a.call('RotateWebhookCredentials', { EventSourceArn: created.EventSourceArn, Credential })
  expect([await takes('secret-1'), await takes('secret-2')]).toEqual([true, true])
  nodes.a.kill()
  await clock.advance(15 * MINUTE_MS)
  expect([await takes('secret-1'), await takes('secret-2')]).toEqual([false, true])
  expect(await Promise.all((await secrets.refs()).map((ref) => secrets.get(ref)))).not.toContain('secret-1')
})

test('a repeated create gives the same webhook and stores nothing, and another secret is a mismatch', async () => {
  const bus = await startSources()
  const create = (secret) => bus.create('hook', webhook(token(secret)), { ClientToken: 'once' })
  const first = await create('secret-1')
  const refs = await bus.secrets.refs()
  expect((await create('secret-1')).url).toBe(first.url)
  expect(await outcomeOf(create('secret-2'))).toBe('IdempotentParameterMismatch')
  expect(await bus.secrets.refs()).toEqual(refs)

  const digests = async () =>
    (await bus.recorded()).flatMap(({ event }) => (event.webhook ? event.clientToken.digest : []))
  await bus.orders.v2.deleteEventSource(first.ref)
  expect((await create('secret-1')).url).not.toBe(first.url)
  // Were the two alike, the ledger alone would confirm a guess at the secret.
  expect(new Set(await digests()).size).toBe(2)
})

test("only a key of the owner's that may write can reveal a credential, and history says who did", async () => {
  const bus = await startSources()
  await bus.share(BILLING, 'EventSourceAccess')
  const { ref } = await bus.create('hook', webhook(token('secret-1'), {}, BILLING), {}, bus.billing)
  for (const key of ['orders', 'operator', 'auditor'])
    expect(await bus.call(key, 'RevealWebhookCredential', ref)).toBe('AccessDenied')
  const { Credential } = await bus.call('billing', 'RevealWebhookCredential', ref)
  expect(Credential).toEqual({ StaticTokenSecretValue: 'secret-1' })
  const history = await bus.history('hook', bus.billing)
  expect(history.at(-1).summary).toBe('billing-label read the credential of event-source hook.')
  const shown = [
    history,
    await bus.billing.v2.describeEventSource(ref),
    await bus.billing.inspector.show({ resource: 'hook' }),
  ]
  expect(JSON.stringify(shown)).not.toContain('secret-1')
})
