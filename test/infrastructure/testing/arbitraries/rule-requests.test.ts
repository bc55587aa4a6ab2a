import fc from 'fast-check'
import { expect, test } from 'vitest'
import { submitClassicEvent } from '../../../../domain/publishing/classic-submission.js'
import * as arbitraries from '../../../../infrastructure/testing/arbitraries/index.js'
import { QUEUE_ARN } from '../../../../infrastructure/testing/given/defaults.js'
import { givenRule } from '../../../../infrastructure/testing/given/index.js'
import { HOME } from '../../../../infrastructure/testing/given/scenario.js'
import { RUNS, shrunk } from './shrunk.js'

const rule = givenRule({ PutRule: { EventPattern: '{"source":["shop"]}' } })
const codeOfTarget = (target) => rule.when({ PutTargets: { Targets: [target] } }).left?.code

test.each([
  ['Rule', (PutRule) => givenRule().when({ PutRule }).left?.code],
  ['Target', codeOfTarget],
  ['Input', (input) => codeOfTarget({ Id: 'a', Arn: QUEUE_ARN, ...input })],
  ['Entry', (entry) => submitClassicEvent(entry, { ...HOME, nowMs: 0 }).left?.ErrorCode],
])('valid%s is accepted, and its invalid twin is refused as labelled', (name, codeOf) => {
  const property = fc.property(arbitraries[`valid${name}`](), arbitraries[`invalid${name}`](), (valid, invalid) => {
    expect([codeOf(valid), codeOf(invalid.request)]).toEqual([undefined, invalid.code])
  })
  fc.assert(property, { numRuns: 150 * RUNS })
})

test('a target shrinks to what is required and the member at fault', () => {
  for (const target of shrunk(arbitraries.validTarget(), ({ InputPath }) => InputPath !== undefined))
    expect(Object.keys(target)).toEqual(['Id', 'Arn', 'RoleArn', 'InputPath'])
})

test('a history of rules shrinks to its opening and the step at fault', () => {
  for (const steps of shrunk(arbitraries.ruleHistory(), (steps) => steps.some(({ type }) => type === 'disable')))
    expect(steps.map(({ type }) => type)).toEqual(['put-rule', 'put-targets', 'disable'])
})
