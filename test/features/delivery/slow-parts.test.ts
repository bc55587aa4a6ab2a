// What happens while a transformer, a token endpoint or the ledger keeps an attempt waiting.
import { describe, expect, test } from 'vitest'
import { createMemoryStore } from '../../../infrastructure/storage/event-store/memory-store.js'
import { DAY, held, HOUR, jsonata, MINUTE, numbers, openScene, SECOND, startScene } from '../../support/scene.js'

const SHORT_AGE = { RetryPolicy: { MaxEventAgeInSeconds: 60 } }

const heldEvaluator = () => {
  const [asked, allowed] = [held(), held()]
  const evaluate = () => (asked.release(), allowed.answer.then(() => [{ kind: 'string', text: 'made' }]))
  return { evaluator: { evaluate }, asked: asked.answer, allow: allowed.release }
}

const failingOnce = () => {
  const seen = new Set()
  return ({ body }) => (seen.size < seen.add(body).size ? 503 : 200)
}

describe('a slow transformer', () => {
  test('keeps no other subscriber from their shared destination', async () => {
    const { evaluator, allow } = heldEvaluator()
    const scene = await startScene({ evaluator, rate: 1 })
    for (const Name of ['slow', 'slower']) await scene.subscribe({ Name, Transformer: jsonata('1') })
    await scene.subscribe()
    await scene.put(1, 2, 3)
    await scene.requested(1)
    expect(scene.bodies()).toEqual(['1'])
    allow()
  })

  test('does not hold up a shutdown, and its event is sent after the next start', async () => {
    const { evaluator, asked, allow } = heldEvaluator()
    const scene = await startScene({ evaluator })
    await scene.subscribe({ Transformer: jsonata('1') })
    await scene.put(1)
    await asked
    await scene.restart()
    allow()
    await scene.settle()
    expect(scene.bodies()).toEqual(['made'])
  })

  test('does not age an event of a backlog', async () => {
    const { evaluator, asked, allow } = heldEvaluator()
    const scene = await startScene({ evaluator })
    const subscriber = await scene.subscribe({ State: 'STOPPED', Transformer: jsonata('1'), ...SHORT_AGE })
    scene.answer = failingOnce()
    await scene.put(1)
    await subscriber.update({ State: 'RUNNING' })
    await asked
    scene.clock.notBefore(scene.clock.nowMs() + 2 * MINUTE)
    allow()
    await scene.clock.advance(MINUTE)
    expect(subscriber.progress().ends).toEqual({ delivered: 1 })
  })
})

describe('a slow token endpoint', () => {
  /** Five events are published, and wait for a token. */
  const waitingForToken = async () => {
    const scene = await startScene()
    const token = { status: 200, body: Buffer.from('{"access_token":"a-token","expires_in":600}') }
    scene.answer = () => token
    const ClientParameters = { ClientID: 'app', ClientSecret: 'secret' }
    const { ConnectionArn } = await scene.classic.createConnection({
      Name: 'oauth',
      AuthorizationType: 'OAUTH_CLIENT_CREDENTIALS',
      AuthParameters: {
        OAuthParameters: { AuthorizationEndpoint: 'https://id.test/token', HttpMethod: 'POST', ClientParameters },
      },
    })
    await scene.classic.updateApiDestination({ Name: 'hook', ConnectionArn, InvocationRateLimitPerSecond: 2 })
    const subscriber = await scene.subscribe()
    await scene.clock.advance(HOUR)
    const refresh = held()
    scene.answer = ({ path }) => (path === '/token' ? refresh.answer : 200)
    await scene.put(...numbers(5))
    await scene.requested(2)
    const finish = async () => {
      refresh.release(token)
      await scene.clock.advance(MINUTE)
      return scene.requests.slice(2)
    }
    return { scene, subscriber, finish }
  }

  test('does not let the requests that waited for it go all at once', async () => {
    const { scene, finish } = await waitingForToken()
    const freedMs = scene.clock.nowMs() + 4 * SECOND
    scene.clock.notBefore(freedMs)
    expect((await finish()).map(({ atMs }) => atMs - freedMs)).toEqual([0, 500, 1000, 1500, 2000])
  })

  test('does not let them go after a delete has returned', async () => {
    const { scene, subscriber, finish } = await waitingForToken()
    await scene.v2.deleteSubscriber(subscriber)
    expect(await finish()).toEqual([])
    expect(subscriber.progress().ends).toEqual({ abandoned: 5 })
  })
})

test('a request that waited for the rate goes to the endpoint of today', async () => {
  const scene = await startScene({ rate: 1 })
  await scene.subscribe()
  await scene.publish(1, 2)
  await scene.classic.updateApiDestination({ Name: 'hook', InvocationEndpoint: 'https://partner.test/moved' })
  await scene.clock.advance(MINUTE)
  expect(scene.requests.map(({ path }) => path)).toEqual(['/hook', '/moved'])
})

test('a restart does not age the live events that waited behind a backlog', async () => {
  const scene = await startScene({ rate: 1 })
  const subscriber = await scene.subscribe({ State: 'STOPPED', ...SHORT_AGE })
  await scene.put(...numbers(100))
  await subscriber.update({ State: 'RUNNING' })
  await scene.put('"live"')
  await scene.clock.advance(99.5 * SECOND)
  scene.answer = failingOnce()
  await scene.restart()
  await scene.clock.advance(MINUTE)
  expect(subscriber.progress().ends).toEqual({ delivered: 101 })
})

test('a backlog that expires steadily is recorded once a minute, however often the subscriber is stirred', async () => {
  const scene = await startScene()
  await scene.subscribe({ State: 'STOPPED' })
  const publishEverySecond = async () => {
    for (const n of numbers(120)) await scene.publish(n).then(() => scene.clock.advance(SECOND))
  }
  await publishEverySecond()
  await scene.clock.advance(DAY - 2 * MINUTE)
  await publishEverySecond()
  expect((await scene.eventsOf('DeliveriesEnded')).length).toBeLessThanOrEqual(3)
})

describe('the ledger', () => {
  const intercepting = (onOutcomes) => {
    const inner = createMemoryStore()
    const append = (stream, revision, records) => {
      const write = () => inner.append(stream, revision, records)
      return records[0].type === 'DeliveryAttemptsSucceeded' ? onOutcomes(write) : write()
    }
    return { ...inner, append }
  }

  test('is given large transformed bodies in records of bounded size', async () => {
    const evaluator = { evaluate: async () => [{ kind: 'string', text: 'x'.repeat(400_000) }] }
    const scene = await startScene({ evaluator })
    const subscriber = await scene.subscribe({ Transformer: jsonata('1') })
    await scene.publish(...numbers(100))
    await scene.publish(100)
    expect(subscriber.progress().ends).toEqual({ delivered: 101 })
    for (const { payloads } of await scene.eventsOf('DeliveryAttemptsSucceeded'))
      expect(payloads.length).toBeLessThanOrEqual(2)
  })

  test('may write an append and report that it failed, and the delivery still ends once', async () => {
    let isLost = true
    const lose = (result) => (isLost ? ((isLost = false), Promise.reject(new Error('no reply'))) : result)
    const scene = await openScene({ ledger: intercepting((write) => write().then(lose)) })
    const subscriber = await scene.subscribe()
    await scene.publish(1)
    await scene.clock.advance(MINUTE)
    expect(subscriber.progress()).toMatchObject({ open: 0, ends: { delivered: 1 } })
    await scene.close()
  })
})

test('a slow target has at most 256 requests of one subscriber at once, and the rest follow', async () => {
  const scene = await startScene()
  const subscriber = await scene.subscribe()
  const { answer, release } = held()
  let [open, most] = [0, 0]
  scene.answer = () => ((most = Math.max(most, ++open)), answer.finally(() => open--))
  for (const batch of numbers(7)) await scene.put(...numbers(100, 100 * batch))
  await scene.requested(256)
  release(200)
  await scene.settle()
  expect([most, subscriber.progress().ends]).toEqual([256, { delivered: 700 }])
})

test('a failure that waited for the rate is not charged once its connection is repaired', async () => {
  const scene = await startScene({ rate: 1 })
  await scene.subscribe({ RetryPolicy: { MaxRetryAttempts: 0 } })
  await scene.classic.deauthorizeConnection({ Name: 'partner' })
  await scene.publish(1, 2, 3)
  const AuthParameters = { ApiKeyAuthParameters: { ApiKeyName: 'k', ApiKeyValue: 'v' } }
  await scene.classic.updateConnection({ Name: 'partner', AuthorizationType: 'API_KEY', AuthParameters })
  await scene.clock.advance(MINUTE)
  expect(scene.bodies()).toEqual(['2', '3'])
})
