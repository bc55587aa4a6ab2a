import { expect, test } from 'vitest'
import { ENRICHER, filters, FUNCTION, startPipeScene } from '../pipes/pipe-scene.js'

test("a pipe's metrics count batches and stages, and last through retention and a restart", async () => {
  const { bus, create } = await startPipeScene({ classicRetentionDays: 2 })
  const queue = bus.queue('orders')
  const ids = [1, 2, 3, 4].map((n) => queue.send({ n }))
  bus.script(ENRICHER, 429, ({ body }) => ({ status: 200, body, afterMs: 100 }))
  const partly = { batchItemFailures: [{ itemIdentifier: ids[1] }] }
  bus.script(FUNCTION, 500, { status: 200, body: partly }, { status: 200, afterMs: 40 })
  await create(queue, FUNCTION, { Enrichment: ENRICHER, SourceParameters: filters({ body: { n: [1, 2, 3] } }) })
  await bus.clock.advance(30_050)
  expect(await bus.metrics('p')).toMatchObject({ ConcurrentExecutions: 1, EventsInBacklog: 3 })
  await bus.clock.advance(120_000)

  const metrics = await bus.metrics('p')
  expect(metrics).toMatchObject({
    EventCount: 4 + 3 + 3 + 1,
    ConcurrentExecutions: 0,
    Duration_count: 4,
    ExecutionFailed: 2,
    ExecutionPartiallyFailed: 1,
    ExecutionThrottled: 1,
    ExecutionTimeout: 0,
    EnrichmentStageFailed: 1,
    EnrichmentStageDuration_count: 4,
    EnrichmentStageDuration_sum: 300,
    TargetStageFailed: 1,
    TargetStageDuration_count: 3,
    TargetStageDuration_sum: 40,
  })
  await bus.clock.advance(2.25 * 86_400_000)
  await bus.restart()
  expect(await bus.metrics('p')).toEqual(metrics)
})
