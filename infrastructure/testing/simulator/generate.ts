// Generates a story from a seed. Some situations need particular steps in order, which chance alone would almost never
// supply, so a story may include one of the scripted episodes below.
import type { FixedAnswer } from '../fakes/answers.js'
import { DAY_MS, HOUR_MS, MINUTE_MS, SECOND_MS } from '../../../domain/support/time.js'
import { classicGenerators, repair, roundTrip, withAffordableSchedules } from './classic/generate.js'
import { createDice, type Dice } from './dice.js'
import type { EventSpec, Policy, Request, Service, Stage, Step, Story, Subscribe } from './story.js'
import { SERVICES } from './targets.js'
import { pipeGenerators } from './pipes/story.js'

const subscribe = (members: Pick<Subscribe, 'target' | 'policy'> & Partial<Subscribe>): Step => ({
  do: 'subscribe',
  who: 'zeta',
  bus: 'orders',
  node: 0,
  ...members,
})

const publish = (events: readonly EventSpec[]): Step => ({ do: 'publish', bus: 'orders', events, node: 0 })

const orders = (count: number, members: (index: number) => Partial<EventSpec> = () => ({})): EventSpec[] =>
  Array.from({ length: count }, (_, index) => ({ kind: 'order', ...members(index) }))

/** Retries of bad events compete for one request a second with good events, for longer than the age limit. */
export const storm = ({ below }: Dice): Step[] => [
  subscribe({ target: 'narrow', policy: { retries: 8, ageSeconds: 60 } }),
  publish([...orders(35 + below(10), () => ({ bad: true })), ...orders(3)]),
  { do: 'wait', ms: 2 * MINUTE_MS },
]

/** One bad event makes the queue refuse a whole batch. */
export const refusal = ({ below, oneIn, pick }: Dice): Step[] => {
  const badIndex = below(8)
  return [
    subscribe({ target: 'queue', policy: { retries: pick(0, 3), ageSeconds: 60 }, fifo: oneIn(2), gathers: oneIn(3) }),
    publish(orders(8, (index) => ({ group: pick('g1', 'g2'), bad: index === badIndex || oneIn(12) }))),
    { do: 'wait', ms: pick(0, 20 * SECOND_MS) },
  ]
}

/** The store goes away for longer than the age limit while events are being retried. */
export const outage = ({ pick }: Dice): Step[] => [
  subscribe({ target: 'hook', policy: { retries: 8, ageSeconds: 60 } }),
  publish(orders(2, () => ({ bad: true }))),
  { do: 'wait', ms: pick(0, 2 * SECOND_MS) },
  { do: 'store-away', ms: 70 * SECOND_MS },
  { do: 'wait', ms: pick(10, 80) * SECOND_MS },
]

/** Events fail, and nobody looks until their bus's retention period has passed. Processes fail as retention works. */
const neglect = ({ below, oneIn, pick }: Dice): Step[] => {
  const hours = (...choices: number[]): Step => ({ do: 'wait', ms: pick(...choices) * HOUR_MS })
  const notice = (): Step => ({
    do: pick('redrive', 'redrive', 'dismiss', 'stop', 'resume'),
    who: 'zeta',
    node: 0,
    races: oneIn(3),
  })
  const fault = (): Step => {
    const trigger = { node: 0, after: below(30) }
    return oneIn(2) ? { do: 'fail', ...trigger } : { do: 'crash', ...trigger, downMs: 0, losesTables: oneIn(2) }
  }
  return [
    subscribe({
      target: pick('hook', 'queue'),
      policy: { retries: pick(0, 8), ageSeconds: 86_400 },
      fifo: oneIn(2),
      stopped: oneIn(4),
      transforms: oneIn(3),
      deadLetters: oneIn(3),
    }),
    ...[3, 2].map((count) => publish(orders(count, () => ({ group: pick('g1', undefined), bad: !oneIn(3) })))),
    ...[hours(23, 24), notice(), fault(), hours(2, 30), notice(), fault(), hours(30, 60), notice(), hours(0, 60)],
  ]
}

/** Nodes renew their leases all the time, so days cost too much unless the lease is long too. */
const mayTakeDays = ({ nodes, leaseMs }: Stage): boolean => nodes === 1 || leaseMs >= HOUR_MS

/** One story in four gets one of the episodes, somewhere among its steps. */
const withEpisode = (steps: readonly Step[], dice: Dice, episodes: ((dice: Dice) => Step[])[]): readonly Step[] =>
  dice.oneIn(4) ? steps.toSpliced(dice.below(steps.length), 0, ...dice.pick(...episodes)(dice)) : steps

const NAMES = ['alpha', 'beta', 'gamma', 'delta', 'epsilon']

const ANSWERS: readonly FixedAnswer[] = [
  ...[200, 200, 200, 503, 503, 503, 400, 401],
  'hang',
  'unreachable',
  { failEntries: [1] },
  { failEntries: [0, 2], afterMs: SECOND_MS },
  { afterMs: 30 },
  { afterMs: 3 * SECOND_MS },
  { status: 500, afterMs: 2 * SECOND_MS },
  { status: 429, retryAfter: 20 },
  { status: 429, retryAfter: 90 },
  { status: 503, retryAfter: -1 },
]

const stageOf = ({ pick, oneIn }: Dice): Stage => ({
  nodes: pick(1, 1, 1, 1, 1, 1, 2, 3),
  leaseMs: pick(5 * SECOND_MS, 20 * SECOND_MS, 20 * SECOND_MS, 4 * HOUR_MS),
  storeMs: pick(0, 0, 5, 200),
  propagationDelayMs: pick(0, 0, 0, 5 * SECOND_MS),
  oauth: oneIn(5) ?? false,
  keptBytesMax: pick(undefined, 6000, 2 ** 30, 2 ** 30),
  stopWhenDeauthorized: oneIn(6),
})

const weighted = (weight: number, make: () => Step) => ({ weight, make })

const policyFrom = ({ pick }: Dice): Policy => ({ retries: pick(0, 1, 3, 3, 8), ageSeconds: pick(60, 60, 300, 86_400) })

const callOf = (request: Request, { below, oneIn }: Dice, nodes: number): Step => ({
  ...request,
  node: below(nodes),
  races: oneIn(3),
})

/** Every kind of step but the classic calls, with how often it comes. */
const stepGenerators = (dice: Dice, { nodes, leaseMs }: Stage) => {
  const { below, oneIn, pick, several } = dice
  const isShared = nodes > 1
  let subscribers = 0
  const who = () => NAMES[below(Math.min(subscribers, NAMES.length))] ?? ''
  const bus = () => (oneIn(isShared ? 2 : 8) ? 'audit' : 'orders')
  const target = () => pick('hook', 'hook', 'narrow', 'queue', 'queue')
  const only = () => pick(undefined, undefined, 'order', 'refund')
  const policy = () => policyFrom(dice)
  const call = (make: () => Request) => (): Step => callOf(make(), dice, nodes)
  const trigger = () => ({ node: below(nodes), after: below(pick(4, 12, 40)) })
  // Nodes renew their leases all the time, so a long wait costs too much unless the lease is long too.
  const span = (...choices: number[]) => Math.min(pick(...choices), isShared ? 7 * leaseMs : Infinity)
  const event = () => ({
    kind: pick('order', 'refund'),
    group: pick('g1', 'g1', 'g2', undefined),
    deduplicationId: oneIn(8) && pick('d1', 'd2'),
  })
  const subscribe = (): Request => ({
    do: 'subscribe',
    who: NAMES[subscribers++ % NAMES.length] ?? '',
    bus: bus(),
    target: oneIn(8) ? 'audit' : target(),
    gathers: oneIn(3),
    policy: policy(),
    only: only(),
    fifo: oneIn(2),
    replays: oneIn(3),
    stopped: oneIn(6),
    transforms: oneIn(4),
    deadLetters: oneIn(3),
  })
  return {
    subscribe: weighted(3, call(subscribe)),
    publish: weighted(
      14,
      call(() => ({ do: 'publish', bus: bus(), events: several(4, event) })),
    ),
    filter: weighted(
      4,
      call(() => ({ do: 'filter', who: who(), only: only(), transforms: oneIn(2) })),
    ),
    rarity: weighted(
      1,
      call(() => (oneIn(6) ? { do: 'churn', who: who(), changes: 25 } : { do: 'rotate' })),
    ),
    policy: weighted(
      1,
      call(() => ({ do: 'policy', who: who(), policy: policy() })),
    ),
    stop: weighted(
      3,
      call(() => ({ do: 'stop', who: who() })),
    ),
    resume: weighted(
      4,
      call(() => ({ do: 'resume', who: who(), latest: oneIn(3), fails: oneIn(6) })),
    ),
    withdraw: weighted(
      1,
      call(() => ({ do: pick('delete', 'revoke'), who: who() })),
    ),
    redrive: weighted(
      2,
      call(() => ({ do: pick('redrive', 'redrive', 'redrive', 'dismiss'), who: who() })),
    ),
    retain: weighted(
      1,
      call(() => ({ do: 'retain', bus: bus(), days: pick(1, 2), keeps: oneIn(2) })),
    ),
    answer: weighted(5, () => ({
      do: 'answer',
      target: oneIn(4) ? pick('token', 'dead-letters', 'dead-letters') : target(),
      answers: several(3, () => pick(...ANSWERS)),
    })),
    refuse: weighted(2, () => ({
      do: 'answer',
      target: pick('hook', 'hook', 'narrow', 'token'),
      answers: pick([401], [407, 200], [401, 200, 200, 200]),
    })),
    credentials: weighted(
      1,
      call(() => ({ do: pick('deauthorize', 'rotate') })),
    ),
    sign: weighted(1, () => ({ do: 'sign', node: below(nodes), secret: pick(1, 2, undefined) })),
    wait: weighted(7, () => ({
      do: 'wait',
      ms: span(0, 20, SECOND_MS, SECOND_MS, 6 * SECOND_MS, MINUTE_MS, 10 * MINUTE_MS),
    })),
    longWait: weighted(1, () => ({ do: 'wait', ms: span(13 * HOUR_MS, 25 * HOUR_MS, 50 * HOUR_MS) })),
    leap: weighted(1, () => ({ do: 'leap', ms: pick(2 * MINUTE_MS, 400 * DAY_MS) })),
    restart: weighted(1, () => ({ do: 'restart', node: below(nodes), downMs: span(0, SECOND_MS, 3 * DAY_MS) })),
    crash: weighted(3, () => ({
      do: 'crash',
      ...trigger(),
      downMs: span(0, SECOND_MS, MINUTE_MS, 3 * DAY_MS),
      losesTables: oneIn(4),
    })),
    fail: weighted(4, () => ({ do: 'fail', ...trigger() })),
    storeAway: weighted(1, () => ({ do: 'store-away', ms: span(300, 3 * SECOND_MS, 30 * SECOND_MS) })),
    freeze: weighted(isShared ? 3 : 0, () => ({ do: 'freeze', ...trigger(), ms: (leaseMs / 10) * pick(5, 11, 20) })),
  }
}

/** Gives a story its kinds of target, connection and parameter. They have their own dice, so a new kind changes no step. */
const configured = ({ seed, stage, steps }: Story, services: readonly Service[]): Story => {
  const { oneIn, pick } = createDice(seed, 'configuration')
  const parameters = () => pick(undefined, undefined, undefined, 'literal', 'literal', 'computed', 'faulty')
  const targets = {
    service: pick(...services),
    basic: oneIn(3),
    connectionAdds: oneIn(3),
    hookIsRouted: oneIn(6),
    hookTakesGet: oneIn(8),
    hookHasWildcard: oneIn(3),
  }
  const configure = (step: Step): Step => {
    if (step.do === 'subscribe') return { ...step, parameters: parameters(), withMetadata: oneIn(4) }
    return step.do === 'filter' ? { ...step, parameters: parameters() } : step
  }
  return { seed, stage: { ...stage, ...targets }, steps: steps.map(configure) }
}

/** Adds erasures to a third of the stories, with dice of their own, so that the other steps stay as they are. */
const withErasures = (story: Story): Story => {
  const { oneIn, below } = createDice(story.seed, 'erasures')
  if (!oneIn(3)) return story
  const erasure = (): Step => ({ do: 'erase', back: below(4), node: below(story.stage.nodes), races: oneIn(2) })
  return { ...story, steps: story.steps.flatMap((step) => (oneIn(6) ? [step, erasure()] : step)) }
}

/** In a third of the stories, subscribers that filter widen their filters, and ask for what they missed. */
const withMissed = (story: Story): Story => {
  const { oneIn, below, pick } = createDice(story.seed, 'missed')
  if (!oneIn(3)) return story
  const filtering: string[] = []
  const call = (who: string) => ({ who, node: below(story.stage.nodes), races: oneIn(2) })
  const steps = story.steps.flatMap((step): Step[] => {
    if ((step.do === 'subscribe' || step.do === 'filter') && step.only) filtering.push(step.who)
    if (filtering.length === 0 || !oneIn(6)) return [step]
    const who = pick(...filtering)
    return [
      step,
      { do: 'filter', ...call(who) },
      { do: 'send-missed', ...call(who) },
      { do: 'send-missed', ...call(who) },
    ]
  })
  return { ...story, steps }
}

const SERVICE_NAMES = Object.keys(SERVICES) as Service[]

/**
 * Each story leaves some kinds of step out altogether. With all of them in every story, one kind would keep undoing
 * what another builds up.
 */
const someOf = <Make>(kinds: readonly { weight: number; make: Make }[], dice: Dice, always: Make): Make[] =>
  kinds
    .filter(({ make }) => make === always || !dice.oneIn(4))
    .flatMap(({ weight, make }) => Array<Make>(weight).fill(make))

const subscriberStory = (seed: number, dice: Dice, stage: Stage): Story => {
  const kinds = stepGenerators(dice, stage)
  const makers = someOf(Object.values(kinds), dice, kinds.publish.make)
  const opening = [{ ...kinds.subscribe.make(), races: undefined }, ...(dice.oneIn(2) ? [kinds.answer.make()] : [])]
  const rest = Array.from({ length: 8 + dice.below(28) }, () => dice.pick(...makers)())
  const episodes = [storm, refusal, outage, ...(mayTakeDays(stage) ? [neglect, neglect] : [])]
  return configured({ seed, stage, steps: [...opening, ...withEpisode(rest, dice, episodes)] }, SERVICE_NAMES)
}

/** A story of rules has the same faults, and a few subscribers, which share the destinations with the rules. */
const ruleStory = (seed: number, dice: Dice, stage: Stage): Story => {
  const { subscribe, publish, filter, policy, stop, resume, withdraw, redrive, retain, ...shared } = stepGenerators(
    dice,
    stage,
  )
  const classic = classicGenerators(dice, () => policyFrom(dice))
  const calls = (make: () => Request[]) => () => make().map((request) => callOf(request, dice, stage.nodes))
  const putEvents = calls(() => [classic.putEvents()])
  const others = [...Object.values(shared), weighted(1, subscribe.make), weighted(1, publish.make)]
  const kinds = [
    { weight: 16, make: putEvents },
    ...classic.kinds.map(([weight, make]) => ({ weight, make: calls(make) })),
    ...others.map(({ weight, make }) => ({ weight, make: () => [make()] })),
  ]
  const makers = someOf(kinds, dice, putEvents)
  const opening = classic.opening().map((request): Step => ({ ...request, node: 0 }))
  if (dice.oneIn(2)) opening.push(shared.answer.make())
  const rest = Array.from({ length: 8 + dice.below(24) }, () => dice.pick(...makers)()).flat()
  const mend = () => repair(dice, mayTakeDays(stage))
  const steps = withAffordableSchedules([...opening, ...withEpisode(rest, dice, [mend, mend, roundTrip])], stage)
  const services = SERVICE_NAMES.filter((service) => service !== 'msk' && service !== 'universal')
  return configured({ seed, stage, steps }, services)
}

/** A story of pipes has the same faults too, and a few subscribers. */
const pipeStory = (seed: number, dice: Dice, stage: Stage): Story => {
  const { subscribe, publish, filter, policy, stop, resume, withdraw, redrive, retain, ...shared } = stepGenerators(
    dice,
    stage,
  )
  const { opening, feed, kinds } = pipeGenerators(dice)
  const call = (weight: number, make: () => Request) => weighted(weight, () => callOf(make(), dice, stage.nodes))
  const feeding = call(16, feed)
  const others = [...Object.values(shared), weighted(1, subscribe.make), weighted(1, publish.make)]
  const makers = someOf([feeding, ...kinds.map((kind) => call(...kind)), ...others], dice, feeding.make)
  const steps = [
    ...opening.map((request): Step => ({ ...request, node: 0 })),
    ...(dice.oneIn(2) ? [shared.answer.make()] : []),
    ...Array.from({ length: 8 + dice.below(24) }, () => dice.pick(...makers)()),
  ]
  const story = configured({ seed, stage, steps }, ['sqs', 'sns', 'lambda', 'step-functions', 'firehose'])
  // The checks find each record in the body of a request.
  return { ...story, stage: { ...story.stage, hookTakesGet: undefined, hookHasWildcard: undefined } }
}

/** Every third seed gives a story of rules, and one in nine a story of pipes. */
export const generateStory = (seed: number): Story => {
  const dice = createDice(seed, 'story')
  if (seed % 9 === 5) return pipeStory(seed, dice, stageOf(dice))
  return withErasures(withMissed((seed % 3 === 0 ? ruleStory : subscriberStory)(seed, dice, stageOf(dice))))
}
