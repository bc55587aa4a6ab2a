// Some situations need several particular steps in order, which chance alone would almost never supply.
import { HOUR_MS, MINUTE_MS, SECOND_MS } from '../time.js'
import type { Dice } from './dice.js'
import type { Draft, Stage, Step, Subscribe } from './story.js'

const subscribe = (members: Pick<Subscribe, 'target' | 'policy'> & Partial<Subscribe>): Step => ({
  do: 'subscribe',
  who: 'zeta',
  bus: 'orders',
  node: 0,
  ...members,
})

const publish = (events: readonly Draft[]): Step => ({ do: 'publish', bus: 'orders', events, node: 0 })

const orders = (count: number, members: (index: number) => Partial<Draft> = () => ({})): Draft[] =>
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
export const neglect = ({ below, oneIn, pick }: Dice): Step[] => {
  const hours = (...choices: number[]): Step => ({ do: 'wait', ms: pick(...choices) * HOUR_MS })
  const notice = (): Step => ({
    do: pick('redrive', 'redrive', 'dismiss', 'stop', 'resume'),
    who: 'zeta',
    node: 0,
    races: oneIn(3),
  })
  const fault = (): Step => {
    const trap = { node: 0, after: below(30) }
    return oneIn(2) ? { do: 'fail', ...trap } : { do: 'crash', ...trap, downMs: 0, losesTables: oneIn(2) }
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

/** One story in four gets an episode, somewhere among its steps. */
export const withEpisode = (steps: readonly Step[], dice: Dice, { nodes, leaseMs }: Stage): readonly Step[] => {
  // Nodes renew their leases all the time, so days cost too much unless the lease is long too.
  const episodes = [storm, refusal, outage, ...(nodes === 1 || leaseMs >= HOUR_MS ? [neglect, neglect] : [])]
  return dice.oneIn(4) ? steps.toSpliced(dice.below(steps.length), 0, ...dice.pick(...episodes)(dice)) : steps
}
