import { onTestFinished } from 'vitest'
import { classicCalls } from './rules.js'
import { startTestBus } from './test-bus.js'

export const ROLE = 'arn:aws:iam::000000000000:role/deliver'
export const SECOND = 1000
export const MINUTE = 60 * SECOND
export const HOUR = 60 * MINUTE
export const DAY = 24 * HOUR

/** The kinds of owner that a scene's subscriptions can have. */
export const OWNERS = ['subscriber', 'rule']

export const dataFilter = (pattern) => ({ Filters: [{ Scope: 'DATA', Pattern: JSON.stringify(pattern) }] })
export const jsonata = (source) => ({ Type: 'JSONATA', JsonataConfiguration: { Expression: `{% ${source} %}` } })

export const rawEntry = (data, system = {}, Metadata = undefined) => ({
  Data: Buffer.from(typeof data === 'string' ? data : JSON.stringify(data)),
  Metadata,
  SystemMetadata: { ContentType: 'application/json', ...system },
})

const customCalls = (bus, retentionDays) => ({
  createBus() {
    // With `retentionDays: null` the owner gives no period, so undelivered events outlive the default one.
    const StorageConfiguration = retentionDays ? { RetentionPeriodInDays: retentionDays } : undefined
    return bus.v2.createEventBus({ Name: 'orders', StorageConfiguration })
  },

  async subscribe(request) {
    const { SubscriberArn } = await bus.v2.createSubscriber(request)
    return {
      id: SubscriberArn.split('/').at(-1),
      SubscriberArn,
      update: (changes) => bus.v2.updateSubscriber({ SubscriberArn, ...changes }),
      remove: () => bus.v2.deleteSubscriber({ SubscriberArn }),
    }
  },

  put: async (Entries, EventBusArn) => (await bus.v2.putRawEvents({ EventBusArn, Entries })).Entries,
})

/**
 * A test bus with one event bus and one API destination. `scene.answer` scripts the destination: given a request, it
 * returns a status or `{ status, headers }`, or a promise of one. With `owner: 'rule'` the bus is a classic one, and
 * `scene.subscribe` makes rules.
 */
export const openScene = async ({ rate = 1_000_000, retentionDays = 1, owner = 'subscriber', ...options } = {}) => {
  const requests = []
  const waiters = new Set<() => void>()
  const transport = {
    async exchange({ path, headers }, bytes) {
      const request = { path, headers, body: Buffer.from(bytes ?? '').toString(), atMs: bus.clock.nowMs() }
      requests.push(request)
      for (const check of waiters) check()
      const answer = await scene.answer(request)
      const response = typeof answer === 'number' ? { status: answer } : answer
      request.status = response.status
      return { kind: 'response', headers: {}, body: new Uint8Array(), isCut: false, ...response }
    },
  }
  const bus = await startTestBus({ transport, ...options })
  const calls = owner === 'rule' ? classicCalls(bus) : customCalls(bus, retentionDays)
  const { EventBusArn } = await calls.createBus()
  await bus.clock.advance(options.settings?.busTransitionMs ?? 0)
  const { ConnectionArn } = await bus.classic.createConnection({
    Name: 'partner',
    AuthorizationType: 'API_KEY',
    AuthParameters: { ApiKeyAuthParameters: { ApiKeyName: 'x-key', ApiKeyValue: 'open-sesame' } },
  })
  const destination = async (Name, path, InvocationRateLimitPerSecond = rate) => {
    const request = { Name, ConnectionArn, HttpMethod: 'POST', InvocationRateLimitPerSecond }
    const created = await bus.classic.createApiDestination({
      ...request,
      InvocationEndpoint: `https://partner.test${path}`,
    })
    return created.ApiDestinationArn
  }
  const TargetArn = await destination('hook', '/hook')
  let subscribers = 0

  const scene = Object.assign(bus, {
    EventBusArn,
    TargetArn,
    busId: EventBusArn.split('/').at(-1),
    requests,
    destination,
    answer: () => 200,
    bodies: () => requests.map(({ body }) => body),

    /** Resolves once the destination has had that many requests. */
    requested: (count) =>
      new Promise((resolve) => {
        const check = () => requests.length >= count && resolve(waiters.delete(check))
        waiters.add(check)
        check()
      }),

    async subscribe({ target = TargetArn, HttpParameters, ...members } = {}) {
      const InvokeConfiguration = { TargetArn: target, RoleArn: ROLE, HttpParameters }
      const request = { Name: `subscriber-${++subscribers}`, EventBusArn, InvokeConfiguration, ...members }
      const made = await calls.subscribe(request)
      return { ...made, progress: () => bus.runtime.context.projections.deliveries.progressOf(made.id) }
    },

    /** Each argument is the data of an event, or a whole entry. */
    async put(...events) {
      const Entries = events.map((event) => (event?.SystemMetadata ? event : rawEntry(event)))
      return calls.put(Entries, EventBusArn)
    },

    async publish(...events) {
      const results = await scene.put(...events)
      await bus.settle()
      return results
    },

    async eventsOf(type) {
      return (await bus.recorded()).map(({ event }) => event).filter((event) => event.type === type)
    },
  })
  return scene
}

/** Closed when the test ends. */
export const startScene = async (options = {}) => {
  const scene = await openScene(options)
  onTestFinished(() => scene.close())
  return scene
}

export const numbers = (count, from = 0) => Array.from({ length: count }, (_, index) => from + index)

/** An answer that the test gives later. */
export const held = () => {
  let release
  const answer = new Promise((resolve) => (release = resolve))
  return { answer, release }
}
