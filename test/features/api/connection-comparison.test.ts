import { expect, test } from 'vitest'
import { createClient } from '../../../infrastructure/cli/client.js'
import { startScene } from '../../support/scene.js'

const token = (Value) => ({ Key: 'token', Value, IsValueSecret: true })
const SIGNATURE = { Key: 'sig', EncodedPair: 'sig=a+b/c%2fsignature' }

const start = async () => {
  const scene = await startScene()
  const call = createClient(scene.endpoint, 'us-east-1')
  const give = (QueryStringParameters) =>
    call('UpdateConnection', {
      Name: 'partner',
      AuthorizationType: 'API_KEY',
      AuthParameters: { ApiKeyAuthParameters: {}, InvocationHttpParameters: { QueryStringParameters } },
    })
  await give([token('first-token'), SIGNATURE])
  return { scene, call, give }
}

test('an encoded pair is sent as it is, and is recorded neither as sent nor as the target decoded it', async () => {
  const { scene, give } = await start()
  scene.answer = () => ({ status: 400, body: Buffer.from('bad: a b/c/signature') })
  await scene.subscribe()
  await scene.publish({})
  expect(scene.requests[0].path).toBe('/hook?token=first-token&sig=a+b/c%2fsignature')
  const [{ payloads, ...failed }] = await scene.eventsOf('DeliveryAttemptsFailed')
  const recorded =
    JSON.stringify([failed, await scene.eventsOf('ConnectionParametersReplaced')]) +
    payloads.map((each) => Buffer.from(each))
  expect(recorded).toContain('?token=***&sig=***')
  expect(recorded).toContain('bad: ***')
  expect(recorded).not.toContain('signature')
  for (const EncodedPair of ['a=1&b=2', 'a=1 HTTP/1.1', 'a=1#b', 'a=\r\n'])
    await expect(give([{ Key: 'a', EncodedPair }])).rejects.toMatchObject({ code: 'ValidationException' })
})

test("CompareConnections finds only the caller's connections with exactly those secrets", async () => {
  const { scene, call } = await start()
  const matches = async (QueryStringParameters, ApiKeyValue, client = call) => {
    const request = { Names: ['partner', 'none'], InvocationHttpParameters: { QueryStringParameters }, ApiKeyValue }
    return (await client('CompareConnections', request)).ConnectionArns.length
  }
  const same = [token('first-token'), SIGNATURE]
  expect([await matches(same), await matches(same, 'open-sesame')]).toEqual([1, 1])
  expect([
    await matches(same, 'another key'),
    await matches([token('other-token'), SIGNATURE]),
    await matches([token('first-token')]),
    await matches(same.toReversed()),
    await matches(same, undefined, createClient(scene.endpoint, 'eu-west-1')),
  ]).toEqual([0, 0, 0, 0, 0])
})
