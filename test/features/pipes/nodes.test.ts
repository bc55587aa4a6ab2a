import { describe, expect, test } from 'vitest'
import { startCluster } from '../cluster/cluster.js'
import { numbers, ROLE, template } from './pipe-scene.js'

const COUNT = 30

const SOURCES = {
  queue(sources, name) {
    const queue = sources.queue(`${name}.fifo`, { visibilityTimeoutSeconds: 5 })
    for (const n of numbers(COUNT)) queue.send(`${name} ${n}`, { groupId: 'g' })
    return { Source: queue.arn, ...template('<$.body>') }
  },
  stream(sources, name) {
    const stream = sources.stream(name)
    for (const n of numbers(COUNT)) stream.put(`"${name} ${n}"`)
    const SourceParameters = { KinesisStreamParameters: { StartingPosition: 'TRIM_HORIZON' } }
    return { Source: stream.arn, SourceParameters, ...template('<$.data>') }
  },
}

describe.each(Object.keys(SOURCES))('two pipes from a %s', (type) => {
  const startBusy = async (names) => {
    const cluster = await startCluster(names)
    cluster.answer({ afterMs: 300 })
    for (const Name of ['p', 'q'])
      await cluster.nodes.a.call('CreatePipe', {
        Name,
        RoleArn: ROLE,
        Target: cluster.TargetArn,
        ...SOURCES[type](cluster.sources, Name),
      })
    await cluster.clock.advance(1000)
    const sentBy = (name) => cluster.sent.filter(({ body }) => body.startsWith(name))
    return {
      ...cluster,
      nodesOf: (name) => [...new Set(sentBy(name).map(({ node }) => node))].join(''),
      numbersOf: (name) => sentBy(name).map(({ body }) => Number(body.slice(2))),
    }
  }

  test('a node that joins takes one over, with nothing sent twice or out of order', async () => {
    const { join, clock, nodesOf, numbersOf } = await startBusy(['a'])
    await join('b')
    await clock.advance(10_000)
    expect(['p', 'q'].map(nodesOf).sort()).toEqual(['a', 'ab'])
    for (const name of ['p', 'q']) expect(numbersOf(name)).toEqual(numbers(COUNT))
  })

  test('when a node dies, the other goes on from the call that was in flight', async () => {
    const { nodes, clock, nodesOf, numbersOf } = await startBusy(['a', 'b'])
    nodes.a.kill()
    await clock.advance(120_000)
    expect(['p', 'q'].map(nodesOf).sort()).toEqual(['ab', 'b'])
    for (const name of ['p', 'q']) {
      expect([...new Set(numbersOf(name))]).toEqual(numbers(COUNT))
      expect(numbersOf(name).length).toBeLessThanOrEqual(COUNT + 1)
    }
  })
})
