import { expect, test } from 'vitest'
import { arnOf, ENRICHER, filters, FUNCTION, ROLE, startPipeScene, template } from '../pipes/pipe-scene.js'

/** The pipe has read an order twice, since it failed once, and a refund. */
const startWithRecords = async (more?) => {
  const scene = await startPipeScene()
  const { bus } = scene
  const queue = bus.queue('orders')
  if (more?.Enrichment) bus.script(ENRICHER, { status: 200, body: '[{}]' })
  bus.script(FUNCTION, 500, 200)
  queue.send({ kind: 'order' })
  await scene.create(queue, FUNCTION, more)
  queue.send({ kind: 'refund' })
  await bus.clock.advance(31_000)
  return { ...scene, whatIf: (update) => bus.whatIf({ subscriber: 'p', update: { RoleArn: ROLE, ...update } }) }
}

test('it tries filters and templates on each record once', async () => {
  const { whatIf } = await startWithRecords()
  expect(await whatIf({ SourceParameters: filters({ body: { kind: ['refund'] } }) })).toMatchObject({
    operation: 'UpdatePipe',
    summary: 'With this UpdatePipe of p, 1 record would no longer match.',
    harmless: false,
    window: { events: 2 },
  })
  const { examples, payloadChanged } = await whatIf(template('{"k": <$.body.kind>}'))
  expect(payloadChanged).toBe(2)
  expect(examples.payloadChanged[0].differences).toContainEqual({ path: 'body[0].k', to: '"refund"' })
  expect((await whatIf(template('<$.body.kind>'))).transformFailures).toBe(2)
  expect((await whatIf({ Target: arnOf('lambda', 'function:other') })).payloadChanged).toBe(2)
  const wider = filters({ body: { kind: ['order'] } }, { body: { kind: ['refund'] } })
  expect(await whatIf({ Name: 'p', Description: 'new', SourceParameters: wider })).toMatchObject({ harmless: true })
})

test('it calls no enrichment, and does not call harmless what follows one', async () => {
  const { bus, whatIf } = await startWithRecords({ Enrichment: ENRICHER })
  const { length } = bus.attempts
  const answer = await whatIf(template('{"k": <$.kind>}'))
  expect(answer).toMatchObject({ harmless: false, notJudged: ['enriched'], payloadChanged: 0 })
  expect(answer.summary).toContain('What the target would get was not judged')
  expect(answer.notes[0]).toContain('No enrichment was called')
  expect((await whatIf({ EnrichmentParameters: { InputTemplate: '{}' } })).payloadChanged).toBe(2)
  expect((await whatIf({ Enrichment: '' })).harmless).toBe(false)
  expect(bus.attempts).toHaveLength(length)
})

test('it names silent resets, settings that it cannot try, and refusals', async () => {
  const { whatIf } = await startWithRecords({ SourceParameters: { SqsQueueParameters: { BatchSize: 1 } } })
  const reset = await whatIf({ SourceParameters: { SqsQueueParameters: { MaximumBatchingWindowInSeconds: 1 } } })
  expect(reset.summary).toContain('It would silently reset SourceParameters.SqsQueueParameters.BatchSize.')
  expect(await whatIf({ DesiredState: 'STOPPED' })).toMatchObject({ harmless: false, notJudged: ['settings'] })
  expect((await whatIf({})).summary).toBe('This UpdatePipe would change nothing about p.')
  expect(await whatIf({ RoleArn: undefined })).toMatchObject({ harmless: false, refusal: { code: 'Validation' } })
  await expect(whatIf({ Source: 'x' })).rejects.toThrow('Source')
  await expect(whatIf({ Name: 'q' })).rejects.toThrow('another pipe')
})
