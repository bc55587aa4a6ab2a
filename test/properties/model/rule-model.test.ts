// Generated histories of rules, run through the SDK against the real runtime and against the model. After every step the
// two must agree on the response or the error, on the rules, and on what targets and dead-letter queues received and when.
import { EventBridge } from '@aws-sdk/client-eventbridge'
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { createRulePlayer, createTestBus, ruleHistory } from '../../../infrastructure/testing/index.js'
import { RuleModel } from './rule-model.js'
import { modelled } from './settings.js'

const openStage = async () => {
  const bus = await createTestBus()
  const client = new EventBridge(bus.clientConfig)
  const { ConnectionArn } = await client.createConnection({
    Name: 'partner',
    AuthorizationType: 'API_KEY',
    AuthParameters: { ApiKeyAuthParameters: { ApiKeyName: 'x-key', ApiKeyValue: 'open-sesame' } },
  })
  const TargetArns = []
  for (const Name of ['one', 'two']) {
    const destination = { Name, ConnectionArn, HttpMethod: 'POST', InvocationEndpoint: `https://partner.test/${Name}` }
    const created = await client.createApiDestination({ ...destination, InvocationRateLimitPerSecond: 1_000_000 })
    TargetArns.push(created.ApiDestinationArn)
  }
  return { bus, client, TargetArns }
}

const observed = ({ response: { $metadata, ...response } = {}, error }) => (error ? { error } : { response })

/** The model words no message, and cannot know the id of a scheduled event. */
const receivedOf = ({ subscriberArn, targetArn, at, body, eventIds, entries }) => {
  const { ERROR_MESSAGE, ...attributes } = entries?.[0].parameters.SqsParameters.MessageAttributes ?? {}
  return {
    from: subscriberArn,
    to: targetArn,
    atMs: at,
    body: body.includes('Scheduled Event') ? body.replace(eventIds[0], 'scheduled') : body,
    attributes: entries && Object.fromEntries(Object.entries(attributes).map(([key, each]) => [key, each.StringValue])),
  }
}

/** Rules promise no order. */
const sorted = (requests) =>
  requests.map(({ attributes = {}, ...rest }) => JSON.stringify([rest, Object.entries(attributes).sort()])).sort()

const compare = async (steps, reached) => {
  const stage = await openStage()
  const { bus, client } = stage
  const { play } = createRulePlayer(stage)
  const model = new RuleModel(bus.clock.nowMs())

  const describe = (Name) =>
    Promise.all([client.describeRule({ Name }), client.listTargetsByRule({ Rule: Name })]).then(
      ([rule, { Targets }]) => ({ response: { ...rule, Targets } }),
      ({ name }) => ({ error: name }),
    )

  try {
    for (const each of steps) {
      const step = each.type === 'answer' ? { retryAfterSeconds: 900, ...each } : each
      const seen = bus.attempts.length
      const calls = await play(step)
      await bus.settle()

      for (const call of calls)
        expect(observed(call)).toEqual(modelled(() => model[call.operation](call.request, call.response?.Entries)))
      if (step.type === 'answer') model.answer = step
      if (step.type === 'restart') model.restart(step.downMs)
      model.wait(step.spanMs ?? 0)

      expect(sorted(bus.attempts.slice(seen).map(receivedOf))).toEqual(sorted(model.received.splice(0)))
      const name = step.rule ?? step.request?.Name
      if (name) expect(observed(await describe(name))).toEqual(modelled(() => model.describe(name)))
    }
    expect((await bus.checkLaws()).firstBad).toBeUndefined()
    expect(bus.logged.filter(({ level }) => level === 'error')).toEqual([])
    for (const situation of model.reached) reached.add(situation)
  } finally {
    await bus.close()
  }
}

/** Brings out what is still waiting, after an outage, for a target that is gone. */
const ENDING = [
  { type: 'answer', status: 503 },
  { type: 'publish', details: [{ kind: 'a', note: 'last' }] },
  { type: 'remove-targets', rule: 'a', ids: [...'xyzuvw'] },
  { type: 'restart', downMs: 3 * 3_600_000 },
  { type: 'wait', spanMs: 1_800_000 },
]

test('rules do what a naive model does', { timeout: 3_600_000 }, async () => {
  const reached = new Set()
  const histories = ruleHistory({ maxSteps: 50, without: ['redrive'] })
  const property = fc.asyncProperty(histories, (steps) => compare([...steps, ...ENDING], reached))
  await fc.assert(property, { numRuns: Number(process.env.HISTORIES ?? 20) })
  expect([...reached].sort()).toEqual([
    'INVALID_JSON',
    'INVALID_PARAMETER',
    'MaximumEventAgeInSeconds',
    'MaximumRetryAttempts',
    'UNKNOWN',
    'a missed instant',
    'a retry to a removed target',
    'a retry under old settings',
  ])
})
