import { expect, test } from 'vitest'
import { concurrencyShare } from '../../../domain/delivery/process-manager.js'

test("a subscriber's share falls at a third of the node's calls, and again at two thirds", () => {
  const shares = [0, 1999, 2000, 3999, 4000, 6000].map((calls) => concurrencyShare(calls, 6000))
  expect(shares).toEqual([256, 256, 8, 8, 1, 1])
})
