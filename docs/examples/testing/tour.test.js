import assert from 'node:assert/strict'
import { test } from 'node:test'
import { given } from 'ledgerbus/testing'

const changeFilter = (n = 0) => ({
  UpdateSubscriber: { FilterConfiguration: { Filters: [{ Scope: 'DATA', Pattern: `{"n":[${n}]}` }] } },
})

const busyDay = given(
  { CreateSubscriber: {}, at: '2027-03-01T09:00Z' },
  ...Array.from({ length: 24 }, (_, n) => changeFilter(n)),
)

test('the 25th filter change in 24 hours is refused', () => {
  const decision = busyDay.when({ ...changeFilter(24), at: '2027-03-02T08:59Z' })
  assert.equal(decision.left?.code, 'LimitExceeded')
})

test('a minute later it is accepted', () => {
  const decision = busyDay.when({ ...changeFilter(24), at: '2027-03-02T09:00Z' })
  const types = decision.right?.map(({ type }) => type)
  assert.deepEqual(types, ['SubscriberUpdateAccepted', 'SubscriberFiltersChanged'])
})
