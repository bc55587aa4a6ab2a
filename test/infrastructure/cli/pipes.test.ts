import { join } from 'node:path'
import { writeFileSync } from 'node:fs'
import { expect, test } from 'vitest'
import { importInto, inspectLedger } from '../../../infrastructure/index.js'
import { writeBundle } from '../../../infrastructure/transfer/export.js'
import { rebuildProjections } from '../../../infrastructure/transfer/rebuild.js'
import { scratchFolder } from '../../e2e/processes.js'
import { createDestination, filters, ROLE } from '../../features/pipes/pipe-scene.js'
import { HOOK, startCommands } from './commands.js'

/** The pipe `p` has delivered one message, and filtered out another. */
const startWithPipe = async () => {
  const bus = await startCommands()
  const queue = bus.sources.queue('jobs')
  const ids = [1, 2].map((n) => queue.send({ n }))
  const Target = await createDestination(bus.classic, 'crm', HOOK)
  const SourceParameters = filters({ body: { n: [1] } })
  await bus.call('CreatePipe', { Name: 'p', RoleArn: ROLE, Source: queue.arn, SourceParameters, Target })
  await bus.settle()
  return { bus, queue, ids, printed: async (...words) => (await bus.ledgerbus(...words)).stdout }
}

test('the commands take a pipe', async () => {
  const { bus, queue, ids, printed } = await startWithPipe()
  expect(await printed('list')).toMatch(/\npipe +p +us-east-1 +RUNNING +from \S+:jobs to crm; healthy/)
  expect(await printed('events', 'p', '--verdict', 'filtered-out')).toMatch(
    new RegExp(`^.* ${ids[1]}  filtered-out  {"n":2}\n$`),
  )
  const file = join(scratchFolder(), 'update.json')
  writeFileSync(file, JSON.stringify({ RoleArn: ROLE, SourceParameters: filters() }))
  expect(await printed('what-if', 'p', file)).toMatch(
    /1 record would newly match.*ledgerbus update p \S+update\.json --if-match \w+/s,
  )

  expect(await bus.ledgerbus('pause', 'p')).toEqual({
    stdout: expect.stringContaining('Asked the pipe p to stop.'),
    stderr: '',
  })
  queue.send({ n: 1 })
  await bus.settle()
  expect([queue.messages.length, (await bus.json('show', 'p')).health]).toEqual([1, 'paused'])
  await expect(bus.ledgerbus('resume', 'p', '--latest')).rejects.toThrow('A pipe cannot skip')
  expect(await bus.json('resume', 'p')).toMatchObject({ state: 'RUNNING', changed: true })
  await bus.settle()
  expect(queue.messages).toEqual([])
})

test("an exported ledger tells a record's story after it is imported and rebuilt", async () => {
  const { bus, ids } = await startWithPipe()
  const [bundle, copy] = ['bundle', 'copy'].map((name) => join(scratchFolder(), name))
  await importInto(copy, [(await writeBundle(bus.ledger, bundle)).file])
  await rebuildProjections(copy, {})
  const inspector = await inspectLedger(copy)
  try {
    for (const event of ids) expect(await inspector.explain({ event })).toEqual(await bus.inspector.explain({ event }))
    expect(await inspector.verify({})).toMatchObject({ ok: true })
  } finally {
    await inspector.close()
  }
})
