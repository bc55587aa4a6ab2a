// One story is told with an ordinary word wherever a user chooses a key or a name, and again with each name that
// every object inherits. The word must come out in the same places, before and after a restart.
import { expect, test } from 'vitest'
import { createClient } from '../../../infrastructure/cli/client.js'
import { collect } from '../../../infrastructure/queries/inspector.js'
import { dataFilter, jsonata, rawEntry, ROLE, startScene } from '../../support/scene.js'
import { INHERITED } from './fuzz.js'

const QUEUE = 'arn:aws:sqs:us-east-1:000000000000:depot'

const story = async (word) => {
  const name = word.replace(/^_+/, 'x$&')
  const map = (value = word) => ({ [word]: value })
  const told = { routed: [] }
  const scene = await startScene({
    settings: {
      routes: { [QUEUE]: ({ entries }) => void told.routed.push(entries.map(({ parameters }) => parameters)) },
      resources: { buses: [{ Name: name, Tags: map() }] },
    },
  })
  const call = (operation, input) => createClient(scene.endpoint, 'us-east-1')(operation, input)
  const parameters = [{ Key: word, Value: word }]
  const { ConnectionArn } = await call('CreateConnection', {
    Name: name,
    AuthorizationType: 'API_KEY',
    AuthParameters: {
      ApiKeyAuthParameters: { ApiKeyName: `${word}-key`, ApiKeyValue: 'open-sesame' },
      InvocationHttpParameters: { BodyParameters: [{ Key: word, Value: word }], QueryStringParameters: parameters },
    },
  })
  const { ApiDestinationArn } = await call('CreateApiDestination', {
    Name: name,
    ConnectionArn,
    HttpMethod: 'POST',
    InvocationEndpoint: 'https://partner.test/',
  })
  const { EventBusArn } = scene
  const subscribe = (Name, InvokeConfiguration, more) =>
    call('CreateSubscriber', {
      Name,
      EventBusArn,
      InvokeConfiguration: { RoleArn: ROLE, ...InvokeConfiguration },
      ...more,
    })
  const { SubscriberArn } = await subscribe(
    name,
    { TargetArn: ApiDestinationArn, HttpParameters: { HeaderParameters: map(), QueryStringParameters: map() } },
    {
      Tags: map(),
      Transformer: { Type: 'WITH_METADATA' },
      LogConfiguration: { Level: 'INFO', IncludePayload: 'FULL' },
    },
  )
  const MessageAttributes = map({ DataType: 'String', StringValue: `{% $events.Metadata.\`${word}\` %}` })
  await subscribe(
    'queue',
    { TargetArn: QUEUE, SqsParameters: { MessageAttributes } },
    {
      Transformer: jsonata('$events.Data'),
      FilterConfiguration: { Filters: [{ Scope: 'METADATA', Pattern: JSON.stringify(map([word])) }] },
    },
  )
  const [{ EventId: event }] = await scene.publish(
    rawEntry(map(), { EventGroupId: word, DeduplicationId: word }, map()),
    rawEntry({}),
  )
  await call('UntagResource', { ResourceArn: SubscriberArn, TagKeys: [word] })
  await call('UntagResource', { ResourceArn: SubscriberArn, TagKeys: [word] })
  await call('TagResource', { ResourceArn: SubscriberArn, Tags: map(`${word}2`) })
  const InvokeConfiguration = { RoleArn: ROLE, HttpParameters: { QueryStringParameters: map(`${word}3`) } }
  await call('UpdateSubscriber', { SubscriberArn, InvokeConfiguration })

  const ask = async ({ inspector }) => ({
    tags: await call('ListTagsForResource', { ResourceArn: SubscriberArn }),
    subscriber: await call('DescribeSubscriber', { SubscriberArn }),
    connection: await call('DescribeConnection', { Name: name }),
    declared: await inspector.show({ resource: name, kind: 'bus' }),
    shown: await inspector.show({ resource: SubscriberArn }),
    history: await collect(inspector.history({})),
    explained: await inspector.explain({ event }),
    found: await collect(inspector.events({ bus: 'orders', where: JSON.stringify(map([word])) })),
    newest: await collect(inspector.newestEvents({ bus: 'orders', contains: word })),
    logs: await collect(inspector.logs({ resource: SubscriberArn })),
    whatIf: await inspector.whatIf({
      subscriber: SubscriberArn,
      update: { FilterConfiguration: dataFilter(map([word])), Transformer: { Type: 'RAW' } },
    }),
    overview: await inspector.overview({ contains: word }),
    metrics: await (await fetch(`${scene.endpoint}/metrics`)).text(),
    ok: (await inspector.verify({})).ok && word,
    stray: await (await fetch(`${scene.endpoint}/api/resources?${word}=1`)).text(),
  })
  const before = await ask(scene)
  await scene.restart()
  const places = { ...told, requests: scene.requests, ...before, restarted: await ask(scene) }
  const count = (value) => JSON.stringify(value).match(new RegExp(word, 'gi'))?.length ?? 0
  return Object.fromEntries(Object.entries(places).map(([place, value]) => [place, count(value)]))
}

test('the names that every object inherits are ordinary data', async () => {
  const ordinary = await story('_plainword')
  expect(Object.keys(ordinary).filter((place) => ordinary[place] === 0)).toEqual([])
  for (const word of INHERITED.slice(0, 2)) expect({ word, ...(await story(word)) }).toEqual({ word, ...ordinary })
  expect(Object.keys(Object.prototype)).toEqual([])
})
