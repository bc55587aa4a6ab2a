import { ROLE, startScene } from '../../support/scene.js'

export const arnOf = (service, resource) => `arn:aws:${service}:us-east-1:000000000000:${resource}`
export const QUEUE = arnOf('sqs', 'depot')
export const FAILURES = arnOf('sqs', 'failures')
export const FUNCTION = arnOf('lambda', 'function:pack')

export const subscribeTo = (scene, TargetArn, members = {}, parameters = {}) =>
  scene.subscribe({ InvokeConfiguration: { TargetArn, RoleArn: ROLE, ...parameters }, ...members })

/** A scene in which a function stands in for every service. `scene.reply` scripts targets, and `scene.file` on-failure queues. */
export const startRouted = async (options = {}) => {
  const [calls, letters] = [[], []]
  const route = (invocation) => {
    const payloads = invocation.entries.map(({ payload }) => payload.toString())
    const call = { ...invocation, payloads, body: invocation.body.toString(), atMs: scene.clock.nowMs() }
    ;(call.isDeadLetter ? letters : calls).push(call)
    return call.isDeadLetter ? scene.file(call) : scene.reply(call)
  }
  const scene = await startScene({ ...options, settings: { routes: { '*': route }, ...options.settings } })
  return Object.assign(scene, {
    calls,
    letters,
    reply: () => undefined,
    file: () => undefined,
    to: (...rest) => subscribeTo(scene, ...rest),
    batches: () => calls.map(({ payloads }) => payloads.map((payload) => JSON.parse(payload))),
    attemptsOf: async (type) => (await scene.eventsOf(type)).flatMap(({ attempts }) => attempts),
  })
}

/** An answer that refuses the entries with these JSON payloads. */
export const refusing =
  (...refused) =>
  ({ eventIds, payloads }) => ({
    failed: eventIds
      .filter((_, index) => refused.includes(JSON.parse(payloads[index])))
      .map((eventId) => ({ eventId, reason: 'No room' })),
  })

export const batching = (MaxBatchSize, MaxBatchWindowInSeconds = 0) => ({
  BatchConfiguration: { MaxBatchSize, MaxBatchWindowInSeconds },
})
