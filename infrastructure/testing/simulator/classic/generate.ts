// Generates the steps of a story that use the classic API.
import { HOUR_MS, MINUTE_MS, SECOND_MS } from '../../../../domain/support/time.js'
import type { Dice } from '../dice.js'
import type { Policy, Stage, Step } from '../story.js'
import type { ClassicBusName, ClassicRequest, PutTarget } from './story.js'

interface RuleName {
  readonly bus: ClassicBusName
  readonly rule: string
}

const NAMES = ['red', 'green', 'blue']
const IDS = ['a', 'a', 'b']

/** Every kind of classic call with how often it comes, and the calls that a story opens with. */
export const classicGenerators = (dice: Dice, policy: () => Policy) => {
  const { oneIn, pick, several } = dice
  const usualBus = pick('default', 'default', 'shop')
  const bus = (): ClassicBusName => (oneIn(3) ? pick('default', 'shop') : usualBus)
  const only = () => pick(undefined, undefined, 'order', 'refund')
  const rules: RuleName[] = [{ bus: usualBus, rule: 'red' }]
  const known = () => pick(...rules)

  const putRule = (name: RuleName): ClassicRequest => ({
    do: 'put-rule',
    ...name,
    only: only(),
    disabled: oneIn(8),
    ...(oneIn(3) && { everyMinutes: pick(1, 1, 5), cron: oneIn(3), scheduleOnly: oneIn(3) }),
  })
  const putTarget = (name: RuleName): ClassicRequest => ({
    do: 'put-target',
    ...name,
    id: pick(...IDS),
    target: pick('hook', 'hook', 'hook', 'narrow', 'queue', 'queue', 'peer', 'peer', 'audit', 'logs'),
    policy: policy(),
    input: pick(undefined, undefined, 'constant', 'path', 'template', 'template', 'faulty'),
    dynamic: oneIn(3),
    deadLetters: oneIn(2),
  })
  const newRule = (name = { bus: bus(), rule: pick(...NAMES) }): ClassicRequest[] => {
    rules.push(name)
    return [putRule(name), putTarget(name)]
  }
  const putEvents = (): ClassicRequest => ({
    do: 'put-events',
    bus: bus(),
    events: several(4, () => ({ kind: pick('order', 'refund'), bad: oneIn(6) })),
    backdated: oneIn(5),
  })
  const archive = (on = bus()): ClassicRequest => ({ do: 'archive', bus: on, only: only(), days: oneIn(3) && 1 })
  const replay = (): ClassicRequest => {
    const { bus, rule } = known()
    return { do: 'replay', bus, rule: oneIn(3) && rule, cancels: oneIn(4) }
  }
  const recover = (): ClassicRequest => ({
    do: pick('redrive-rule', 'redrive-rule', 'redrive-rule', 'dismiss-rule'),
    ...known(),
    id: oneIn(2) && pick(...IDS),
  })

  const kinds: [weight: number, make: () => ClassicRequest[]][] = [
    [3, () => newRule()],
    [3, () => [putRule(known())]],
    [6, () => [putTarget(known())]],
    [2, () => [{ do: 'remove-target', ...known(), id: pick(...IDS) }]],
    [3, () => [{ do: pick('enable-rule', 'disable-rule'), ...known() }]],
    [1, () => [{ do: 'delete-rule', ...known() }]],
    [4, () => [recover()]],
    [1, () => [{ do: 'delete-bus', bus: 'shop' }]],
    [1, () => [{ do: 'create-bus', bus: 'shop' }]],
    [2, () => [archive()]],
    [1, () => [{ do: 'delete-archive', bus: bus() }]],
    [3, () => [replay()]],
  ]
  const opening = (): ClassicRequest[] => [
    { do: 'create-bus', bus: 'shop' },
    ...newRule(known()),
    ...(oneIn(2) ? [archive(usualBus)] : []),
  ]
  return { kinds, opening, putEvents }
}

const ZETA = { bus: 'default', rule: 'zeta', node: 0 } as const

const zetaTarget = (members: Pick<PutTarget, 'target' | 'policy'> & Partial<PutTarget>): Step => ({
  do: 'put-target',
  ...ZETA,
  id: 'a',
  ...members,
})

/** Events fail, and their target is changed, replaced or removed. They are redriven at once, or after days. */
export const repair = ({ oneIn, pick }: Dice, mayTakeDays: boolean): Step[] => {
  const policy = { retries: pick(0, 3, 8), ageSeconds: pick(60, 86_400) }
  const redrive = (): Step => ({ do: 'redrive-rule', ...ZETA, id: oneIn(2) && 'a', races: oneIn(3) })
  const events = [true, true, undefined].map((bad) => ({ kind: pick('order', 'refund'), bad }))
  const removal: Step[] = [{ do: 'remove-target', ...ZETA, id: 'a' }]
  const recreation: Step[] = [
    { do: 'delete-rule', ...ZETA },
    { do: 'put-rule', ...ZETA },
  ]
  return [
    { do: 'put-rule', ...ZETA },
    zetaTarget({ target: 'hook', policy, input: pick(undefined, 'template'), deadLetters: oneIn(2) }),
    { do: 'wait', ms: 6 * SECOND_MS },
    { do: 'put-events', bus: 'default', events, node: 0 },
    { do: 'wait', ms: pick(0, 2 * SECOND_MS, MINUTE_MS) },
    ...pick([], [], removal, recreation),
    zetaTarget({ target: pick('hook', 'narrow', 'queue'), policy, input: pick('constant', 'path') }),
    redrive(),
    { do: 'wait', ms: mayTakeDays && oneIn(2) ? 50 * HOUR_MS : MINUTE_MS },
    redrive(),
  ]
}

/** An event meets a rule on each bus that sends it to the other. */
export const roundTrip = ({ oneIn }: Dice): Step[] => [
  ...(['default', 'shop'] as const).flatMap((bus): Step[] => [
    { do: 'put-rule', ...ZETA, bus },
    {
      do: 'put-target',
      ...ZETA,
      bus,
      id: 'a',
      target: 'peer',
      policy: { retries: 3, ageSeconds: 60 },
      deadLetters: oneIn(2),
    },
  ]),
  { do: 'wait', ms: 6 * SECOND_MS },
  { do: 'put-events', bus: 'shop', events: [{ kind: 'order' }], node: 0 },
]

const FIRINGS_MAX = 30
const PERIODS = [1, 5, 20, 60, 180, 720]

/** Lengthens the schedules' periods, so that a story of several days does not have thousands of firings. */
export const withAffordableSchedules = (steps: readonly Step[], { nodes, leaseMs }: Stage): Step[] => {
  const spanOf = (step: Step): number => {
    if (step.do === 'wait' || step.do === 'freeze') return step.ms
    return nodes > 1 && 'downMs' in step ? step.downMs + leaseMs : 0
  }
  const minutes = steps.reduce((sum, step) => sum + spanOf(step), 0) / MINUTE_MS
  const least = PERIODS.find((period) => minutes / period <= FIRINGS_MAX) ?? PERIODS.at(-1)!
  return steps.map((step) =>
    step.do === 'put-rule' && step.everyMinutes ? { ...step, everyMinutes: Math.max(step.everyMinutes, least) } : step,
  )
}
