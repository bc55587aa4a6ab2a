import { expect, test } from 'vitest'
import { checkLaws } from '../../../infrastructure/queries/laws.js'
import { forger, openStage, sourcesOf } from '../../properties/laws/forgery.js'
import { jsonata, startScene } from '../../support/scene.js'

const ID = '820982911946154508'
const ORDER = `{"id":${ID},"total":0.10000000000000000001}`

test('a path, a query, a header and a body have the digits that were published', async () => {
  const scene = await startScene()
  const { ConnectionArn } = await scene.classic.createConnection({
    Name: 'shop',
    AuthorizationType: 'BASIC',
    AuthParameters: {
      BasicAuthParameters: { Username: 'shop', Password: 'not-a-secret' },
      InvocationHttpParameters: { BodyParameters: [{ Key: 'shop', Value: 'north' }] },
    },
  })
  const { ApiDestinationArn } = await scene.classic.createApiDestination({
    Name: 'orders',
    ConnectionArn,
    HttpMethod: 'POST',
    InvocationEndpoint: 'https://partner.test/orders/*',
  })
  await scene.subscribe({
    target: ApiDestinationArn,
    Transformer: jsonata('{"order": $events.Data}'),
    HttpParameters: {
      PathParameterValues: ['{% $string($events.Data.id) %}'],
      QueryStringParameters: { next: '{% $string($events.Data.id + 1) %}' },
      HeaderParameters: { 'x-order': '{% "order-" & $events.Data.id %}' },
    },
  })
  const [{ EventId }] = await scene.publish(ORDER)

  const body = `{"order":${ORDER},"shop":"north"}`
  expect(scene.requests).toMatchObject([
    { path: `/orders/${ID}?next=820982911946154509`, headers: { 'x-order': `order-${ID}` }, body },
  ])
  expect(JSON.stringify(await scene.inspector.explain({ event: EventId }))).toContain(JSON.stringify(body))
})

test('an attempt that cannot be exact sends nothing, and what-if foretells it', async () => {
  const scene = await startScene()
  const subscriber = await scene.subscribe({ Name: 'billing', Transformer: jsonata('$events.Data') })
  await scene.publish(ORDER)
  const update = { Transformer: jsonata('$events.Data.id / 3') }
  const failure = `The transformer failed: Division cannot give an exact result for ${ID}, from $events.Data.id`
  const { examples } = await scene.inspector.whatIf({ subscriber: 'billing', update })
  expect(examples.transformFailures).toMatchObject([{ failure }])

  await subscriber.update(update)
  await scene.publish(ORDER)
  expect(scene.bodies()).toEqual([ORDER])
  const [{ attempts }] = await scene.eventsOf('DeliveryAttemptsFailed')
  expect(attempts).toMatchObject([{ code: 'INPUT_TRANSFORMATION_FAILURE', message: failure }])
})

test.each([
  ['the exact body', `{"id":${ID}}`, true],
  ['the rounded body that 0.1.0 made', '{"id":820982911946154500}', true],
  ['no other', '{"id":820982911946154509}', false],
])('the laws accept %s', async (_, body, ok) => {
  const stage = await openStage({ Transformer: jsonata('{"id": $events.Data.id}') })
  await stage.publish(ORDER)
  const records = await stage.recorded()
  forger(records).event('DeliveryAttemptsSucceeded').payloads = [Buffer.from(body)]
  expect(await checkLaws(await sourcesOf(records), {}, ['version-pins-payload'])).toMatchObject({ ok })
})
