import { expect, test } from 'vitest'
import { collect } from '../../../infrastructure/queries/inspector.js'
import { arnOf, filters, FUNCTION, ROLE, startPipeScene } from '../pipes/pipe-scene.js'

const fromStart = (more) => ({
  SourceParameters: { KinesisStreamParameters: { StartingPosition: 'TRIM_HORIZON', ...more } },
})
const timeOf = (bus) => new Date(bus.clock.nowMs()).toISOString()

test('a pipe goes by its own name, and is shown as it is and as it was', async () => {
  const { bus, pipes, create } = await startPipeScene()
  const stream = bus.stream('clicks')
  stream.put({ n: 1 })
  await create(stream, FUNCTION, fromStart())
  const before = timeOf(bus)
  await bus.clock.advance(5000)
  const shown = await bus.show({ resource: 'p' })
  expect(shown).toMatchObject({ name: 'p', reference: 'p', health: 'healthy', counts: { delivered: 1 } })
  expect([shown.bus, shown.checkpoints.length]).toEqual([undefined, 1])

  await pipes.stopPipe({ Name: 'p' })
  await bus.settle()
  expect((await bus.overview({})).subscribers).toMatchObject([
    {
      kind: 'pipe',
      name: 'p',
      health: 'paused',
      troubles: [{ message: expect.stringMatching(/pipe was stopped by .* wait in its source/) }],
    },
  ])
  expect((await bus.show({ resource: 'p', at: before })).summary).toBe(`At ${before} the pipe p was RUNNING.`)
  const { changes } = await bus.diff({ resource: 'p', from: before })
  expect(changes.map(({ path, to }) => `${path} ${to}`)).toEqual(['DesiredState STOPPED', 'CurrentState STOPPED'])
})

test('a pipe that could not start, or has lost its enrichment, is blocked and says why', async () => {
  const { bus, pipes, classic, create, destination } = await startPipeScene()
  await create(bus.queue('orders'), FUNCTION, { Enrichment: await destination('lookup') })
  await pipes.createPipe({ Name: 'same-target', RoleArn: ROLE, Source: bus.queue('other').arn, Target: FUNCTION })
  await pipes.createPipe({ Name: 'typo', RoleArn: ROLE, Source: arnOf('sqs', 'missing'), Target: FUNCTION })
  await classic.deleteApiDestination({ Name: 'lookup' })
  await bus.settle()
  const { subscribers } = await bus.overview({})
  expect(subscribers.map(({ name, health, troubles }) => [name, health, troubles[0]?.message])).toEqual([
    ['p', 'blocked', expect.stringContaining('The API destination lookup was deleted')],
    ['typo', 'blocked', expect.stringMatching(/became CREATE_FAILED .* no such queue/)],
    ['same-target', 'healthy', undefined],
  ])
})

test("history says what the replacement of a block reset, and lists a pipe's refusals", async () => {
  const { bus, pipes, create, update } = await startPipeScene()
  const { SourceParameters } = fromStart({ BatchSize: 5, MaximumRetryAttempts: 2 })
  await create(bus.stream('clicks'), FUNCTION, {
    SourceParameters: { ...SourceParameters, ...filters({ data: { n: [1] } }) },
    TargetParameters: { InputTemplate: '{}' },
  })
  await update({
    SourceParameters: { KinesisStreamParameters: { BatchSize: 6 }, ...filters() },
    TargetParameters: { InputTemplate: '' },
  })
  await update({})
  await expect(update({ SourceParameters: filters({ data: 'x' }) })).rejects.toThrow()
  await expect(pipes.stopPipe({ Name: 'never' })).rejects.toThrow()

  const entries = await collect(bus.history({ resource: 'p' }))
  const [changed, idle, refused] = entries.filter(({ operation }) => operation === 'UpdatePipe')
  expect(changed.changes.filter(({ silentReset }) => silentReset)).toEqual([
    { path: 'SourceParameters.KinesisStreamParameters.MaximumRetryAttempts', from: 2, silentReset: true },
  ])
  expect(changed.changes).toContainEqual({
    path: 'SourceParameters.FilterCriteria.Filters[0].Pattern',
    from: '{"data":{"n":[1]}}',
  })
  expect(idle.summary).toContain('updated pipe p, which changed no field')
  expect(refused).toMatchObject({ kind: 'pipe', name: 'p', refusal: { code: 'Validation' } })
  expect(await collect(bus.history({ resource: 'never' }))).toMatchObject([{ kind: 'pipe', name: 'never' }])
})

test('a stop or a start says whether it changed anything', async () => {
  const { bus, pipes, create } = await startPipeScene()
  await create(bus.queue('orders'), FUNCTION)
  const summaries = []
  for (const operation of ['stopPipe', 'stopPipe', 'startPipe']) {
    const { $metadata } = await pipes[operation]({ Name: 'p' })
    await bus.settle()
    summaries.push((await bus.outcome({ subscriber: 'p', requestId: $metadata.requestId })).summary.split('. Its')[0])
  }
  expect(summaries).toEqual([
    'Asked the pipe p to stop. It is now STOPPED',
    'The pipe p was already STOPPED',
    'Asked the pipe p to start. It is now RUNNING.',
  ])
})

test("a stream's discarded records can be redriven or dismissed, and a queue keeps its own", async () => {
  const { bus, pipes, create, attemptsTo } = await startPipeScene()
  const stream = bus.stream('clicks')
  for (const n of [1, 2]) stream.put({ n })
  bus.script(FUNCTION, 500, 200)
  await create(stream, FUNCTION, fromStart({ MaximumRetryAttempts: 0 }))
  await bus.clock.advance(5000)
  const { groups } = await bus.failures({})
  expect(groups).toMatchObject([{ kind: 'pipe', subscriber: 'p', verdict: 'dropped', count: 2 }])
  expect(await bus.dismiss({ subscriber: 'p', ids: [groups[0].example.eventId] })).toMatchObject({ dismissed: 1 })
  expect(await bus.redrive({ subscriber: 'p' })).toMatchObject({ redriven: 1 })
  await bus.settle()
  expect(attemptsTo(FUNCTION).map(({ entries }) => entries.length)).toEqual([2, 1])
  expect((await bus.show({ resource: 'p' })).health).toBe('healthy')

  await pipes.createPipe({ Name: 'q', RoleArn: ROLE, Source: bus.queue('orders').arn, Target: FUNCTION })
  for (const query of ['redrive', 'dismiss'])
    await expect(bus[query]({ subscriber: 'q' })).rejects.toThrow(`reads a queue, so it has nothing to ${query}`)
})
