import fc from 'fast-check'
import { expect, test } from 'vitest'
import { targetTypeOf } from '../../../../domain/targets/target-types.js'
import {
  invalidCreate,
  invalidUpdate,
  subscriberHistory,
  validCreate,
  validUpdate,
} from '../../../../infrastructure/testing/arbitraries/index.js'
import { given } from '../../../../infrastructure/testing/given/index.js'
import { RUNS, shrunk } from './shrunk.js'

test('valid requests are accepted and invalid updates refused as labelled, for every type of target', () => {
  const creates = fc.sample(validCreate(), { numRuns: 150 * RUNS, unbiased: true })
  const byTarget = new Map(
    creates.map((request) => [request.InvokeConfiguration.TargetArn, given({ CreateSubscriber: request })]),
  )
  expect(new Set([...byTarget.keys()].map(targetTypeOf)).size).toBe(12)
  for (const [arn, history] of byTarget) {
    const refusalOf = (UpdateSubscriber) => history.when({ UpdateSubscriber }).left
    fc.assert(
      fc.property(validUpdate(arn), invalidUpdate(arn), (valid, { request, code }) => {
        expect([refusalOf(valid), refusalOf(request)?.code]).toEqual([undefined, code])
      }),
      { numRuns: 10 * RUNS },
    )
  }
})

test('invalid creates are refused as labelled', () => {
  fc.assert(
    fc.property(
      invalidCreate(),
      ({ request, code }) => given().when({ CreateSubscriber: request }).left?.code === code,
    ),
    { numRuns: 150 * RUNS },
  )
})

test('an update shrinks to the one member at fault, at its limit', () => {
  expect(shrunk(validUpdate(), ({ RetryPolicy }) => RetryPolicy?.MaxRetryAttempts > 100)).toEqual(
    Array(3).fill({ RetryPolicy: { MaxRetryAttempts: 101 } }),
  )
})

test('a create shrinks to what is required and the member at fault', () => {
  for (const request of shrunk(validCreate(), ({ Type }) => Type === 'FIFO')) {
    expect(Object.keys(request)).toEqual(['Name', 'InvokeConfiguration', 'Type'])
    expect(Object.keys(request.InvokeConfiguration)).toEqual(['TargetArn', 'RoleArn'])
  }
})

test('an invalid update shrinks to its mistake', () => {
  const all = shrunk(invalidUpdate(), ({ mistake }) => mistake === 'no expression')
  expect(all.map(({ request }) => request)).toEqual(Array(3).fill({ Transformer: { Type: 'JSONATA' } }))
})

test('a history shrinks to the steps at fault, each as plain as can be', () => {
  const publishesAfterAStop = (steps) => {
    const stop = steps.findIndex(({ type, request }) => type === 'update' && request.State === 'STOPPED')
    return stop >= 0 && steps.slice(stop).some(({ type }) => type === 'publish')
  }
  expect(shrunk(subscriberHistory(), publishesAfterAStop)).toEqual(
    Array(3).fill([
      { type: 'create', request: { Name: 'a' } },
      { type: 'update', subscriber: 0, request: { State: 'STOPPED' } },
      { type: 'publish', events: [{ data: { kind: 'a', size: 's' } }] },
    ]),
  )
})
