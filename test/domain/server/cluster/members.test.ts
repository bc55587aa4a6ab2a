import fc from 'fast-check'
import { expect, test } from 'vitest'
import { assignBuses, shareOfRate } from '../../../../domain/server/cluster/assignment.js'
import { evolveClusterMembers, holderOfLock, renew, renewalPauseMs } from '../../../../domain/server/cluster/members.js'

/** A `nodes` stream that the test appends to. */
const stream = (leases = {}) => {
  const state = { clusterMembers: [] }
  const append = (...events) => {
    for (const event of events) state.clusterMembers = evolveClusterMembers(state.clusterMembers, event)
    return events.map(({ type, node, key }) => [type, node, key].filter(Boolean).join(' '))
  }
  const renewal = (node, ...turns) =>
    append(
      ...renew(state.clusterMembers, { node, name: node, leaseMs: leases[node] ?? 5000, locksInUse: new Set(turns) }),
    )
  return { state, append, renewal }
}

test('a node lapses once another has paused four times between renewals without hearing from it', () => {
  const { state, renewal } = stream()
  expect([renewal('b'), renewal('a')]).toEqual([['NodeJoined b'], ['NodeJoined a']])
  for (let pause = 1; pause < 4; pause++) expect(renewal('a')).toEqual(['NodeLeaseRenewed a'])
  expect(renewal('a')).toEqual(['NodeLeaseRenewed a', 'NodeLeaseLapsed b'])
  expect(state.clusterMembers.map(({ node }) => node)).toEqual(['a'])
})

test("the pauses before a lapse outlast the silent node's lease by a fifth, whatever the lease of the other", () => {
  const lease = fc.integer({ min: 200, max: 20_000 })
  fc.assert(
    fc.property(lease, lease, (silent, watching) => {
      const { renewal } = stream({ silent, watching })
      renewal('silent')
      let pauses = 0
      while (!renewal('watching').includes('NodeLeaseLapsed silent')) pauses++
      expect(pauses * renewalPauseMs(watching)).toBeGreaterThanOrEqual(1.2 * silent - 1e-6)
      expect(pauses * renewalPauseMs(watching)).toBeLessThanOrEqual(1.6 * Math.max(silent, watching))
    }),
  )
})

test('one renewal in time starts the count again', () => {
  const { renewal } = stream()
  const recorded = [...'baaaabaaaa'].flatMap((node) => renewal(node))
  expect(recorded.filter((each) => each.includes('Lapsed'))).toEqual([])
})

test('a lock is released with its node, and one whose release was not recorded ends at the next renewal', () => {
  const { state, append, renewal } = stream()
  renewal('a')
  append(...['used', 'forgotten'].map((key) => ({ type: 'TurnTaken', node: 'a', key })))
  expect(renewal('a', 'used')).toEqual(['NodeLeaseRenewed a', 'TurnEnded a forgotten'])
  expect(holderOfLock(state.clusterMembers, 'used')).toBe('a')
  append({ type: 'NodeLeft', node: 'a' })
  expect(holderOfLock(state.clusterMembers, 'used')).toBeUndefined()
})

test('every bus goes to one node, no two differ by more than one bus, and a fair assignment is left alone', () => {
  const names = (prefix, count) => Array.from({ length: count }, (_, index) => `${prefix}${index}`)
  const holders = fc.array(fc.option(fc.nat(5)), { maxLength: 20 })
  fc.assert(
    fc.property(holders, fc.integer({ min: 1, max: 5 }), (held, count) => {
      const [busIds, nodes] = [names('bus', held.length), names('node', count)]
      const division = assignBuses(busIds, nodes, (busId) => `node${held[busIds.indexOf(busId)]}`)
      expect([...division.keys()].sort()).toEqual(busIds.toSorted())
      const loads = nodes.map((node) => [...division.values()].filter((each) => each === node).length)
      expect(loads.reduce((a, b) => a + b)).toBe(busIds.length)
      expect(Math.max(...loads) - Math.min(...loads)).toBeLessThanOrEqual(1)
      expect(assignBuses(busIds.toReversed(), nodes, (busId) => division.get(busId))).toEqual(division)
    }),
  )
})

test('a node that joins gets a bus even when the others have no more than one too many', () => {
  const division = assignBuses(['a1', 'a2', 'b1', 'b2'], ['a', 'b', 'c'], (busId) => busId[0])
  expect(Object.fromEntries(division)).toEqual({ a1: 'a', a2: 'a', b1: 'b', b2: 'c' })
})

test.each([
  [300, 1, 300],
  [10, 3, 3],
  [1, 2, 0.5],
])('of a rate of %i, each of %i nodes gets %d', (rate, nodes, share) => expect(shareOfRate(rate, nodes)).toBe(share))
