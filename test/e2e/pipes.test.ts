import { Pipes } from '@aws-sdk/client-pipes'
import { SQS } from '@aws-sdk/client-sqs'
import { buildApp } from 'fauxqs'
import { once } from 'node:events'
import { writeFileSync } from 'node:fs'
import { createServer } from 'node:http'
import { join } from 'node:path'
import { json } from 'node:stream/consumers'
import { expect, onTestFinished, test } from 'vitest'
import { arnOf, createDestination, filters, numbers, ROLE } from '../features/pipes/pipe-scene.js'
import { clientConfig } from '../support/test-bus.js'
import { run, scratchFolder, serve } from './processes.js'

test('a pipe from SQS through two API destinations loses nothing to kill -9', async () => {
  const fauxqs = buildApp({ logger: false })
  const endpoint = await fauxqs.listen({ host: '127.0.0.1', port: 0 })
  onTestFinished(() => (fauxqs.server.closeAllConnections(), fauxqs.close()))
  const sqs = new SQS({ ...clientConfig(endpoint), useQueueUrlAsEndpoint: false })
  const { QueueUrl } = await sqs.createQueue({ QueueName: 'orders', Attributes: { VisibilityTimeout: '1' } })
  for (const batch of numbers(4)) {
    const Entries = numbers(10).map((n) => ({ Id: `${n}`, MessageBody: JSON.stringify({ n: 10 * batch + n }) }))
    await sqs.sendMessageBatch({ QueueUrl, Entries })
  }

  const delivered = new Set()
  let isKilled = false
  const partner = createServer(async (request, response) => {
    const body = await json(request)
    if (request.url === '/double') return response.end(JSON.stringify({ doubled: 2 * body }))
    // The first server is never answered for these, so it dies with calls in flight.
    if (!isKilled && delivered.size >= 10) return partner.emit('held')
    delivered.add(body.doubled)
    response.end()
  })
  await once(partner.listen(0, '127.0.0.1'), 'listening')
  onTestFinished(() => void (partner.closeAllConnections(), partner.close()))
  const origin = `http://127.0.0.1:${partner.address().port}`

  const [ledger, config] = [join(scratchFolder(), 'ledger'), join(scratchFolder(), 'config.json')]
  writeFileSync(config, JSON.stringify({ allowLocalTargets: true, endpoints: { sqs: endpoint } }))
  const first = await serve(ledger, ['--config', config])
  const held = once(partner, 'held')
  await new Pipes(clientConfig(first.endpoint)).createPipe({
    Name: 'orders',
    RoleArn: ROLE,
    Source: arnOf('sqs', 'orders'),
    SourceParameters: filters({ body: { n: [{ numeric: ['<', 30] }] } }),
    Enrichment: await createDestination(first.classic, 'double', `${origin}/double`),
    EnrichmentParameters: { InputTemplate: '<$.body.n>' },
    Target: await createDestination(first.classic, 'crm', `${origin}/crm`),
  })
  await held
  await first.stop('SIGKILL')
  isKilled = true

  const second = await serve(ledger, ['--config', config])
  const AttributeNames = ['ApproximateNumberOfMessages', 'ApproximateNumberOfMessagesNotVisible']
  const counts = async () => Object.values((await sqs.getQueueAttributes({ QueueUrl, AttributeNames })).Attributes)
  await expect.poll(counts, { timeout: 30_000 }).toEqual(['0', '0'])
  expect(delivered).toEqual(new Set(numbers(30).map((n) => 2 * n)))
  expect(await second.stop()).toMatchObject({ status: 0 })
  const verified = await run(['verify', '--ledger', ledger])
  expect(verified.status, verified.stdout + verified.stderr).toBe(0)
})
