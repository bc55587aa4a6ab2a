import * as E from 'fp-ts/lib/Either.js'
import { expect, test } from 'vitest'
import { startCluster } from './cluster.js'

test('an imported ledger is released once, and a node that was already running then delivers its share', async () => {
  const cluster = await startCluster(['original'])
  const { nodes, clock, join } = cluster
  const buses = [await cluster.bus('one'), await cluster.bus('two'), await cluster.bus('three')]
  await nodes.original.context.transact('custody', { cause: 'import' }, () => E.right([{ type: 'LedgerImported' }]))
  await nodes.original.stop()
  const held = await join('held')
  for (const { EventBusArn } of buses) await held.publish(EventBusArn, {})
  await clock.advance(0)
  expect(cluster.sent).toEqual([])

  await Promise.all(['a', 'b'].map((name) => join(name, { releaseImported: true })))
  await clock.advance(0)
  expect(cluster.sent).toHaveLength(3)
  expect((await Promise.all(buses.map(({ holder }) => holder()))).sort()).toEqual(['a', 'b', 'held'])
  expect(await cluster.recorded('LedgerReleased')).toHaveLength(1)
})
