// Generates whole histories of one bus whose subscribers share an API destination. They use few values, so that steps
// interact: the filters choose among the events, the waits land on the limits, and an update often restates what is
// stored. Any step can follow any other, so a failing history shrinks by losing steps.
import fc from 'fast-check'
import type { Blocks } from '../../../domain/aggregates/subscriber/requests.js'
import { DAY_MS, HOUR_MS, MINUTE_MS, SECOND_MS } from '../../../domain/support/time.js'
import { CREATE_MISTAKES, MISTAKES } from './invalid-requests.js'
import { nonEmpty, simplestFirst } from './patterns.js'
import { all, merged, role, SETTINGS, some, type CreateMembers, type UpdateMembers } from './requests.js'

export interface HistoryEvent {
  readonly data: { readonly kind: string; readonly size: string }
  readonly metadata?: Readonly<Record<string, string>>
  readonly groupId?: string
  readonly deduplicationId?: string
}

/** Times are counted back from the moment of the step. With no start it is from the horizon. */
interface Replay {
  readonly startAgoMs?: number
  readonly endAgoMs?: number
}

/** `subscriber` is an index, which wraps, into those created so far, even if deleted. Requests omit bus and target. */
export type HistoryStep =
  | {
      readonly type: 'create'
      readonly request: Omit<CreateMembers, 'InvokeConfiguration'> & Blocks
      readonly replay?: Replay
    }
  | { readonly type: 'update'; readonly subscriber: number; readonly request: UpdateMembers }
  /** That many updates, each of which changes the filter. */
  | { readonly type: 'churn'; readonly subscriber: number; readonly changes: number }
  | { readonly type: 'revoke' | 'delete' | 'redrive'; readonly subscriber: number }
  | { readonly type: 'publish'; readonly events: readonly HistoryEvent[] }
  /** How the destination answers from now on. */
  | { readonly type: 'answer'; readonly status: number; readonly retryAfterSeconds?: number }
  | { readonly type: 'wait'; readonly spanMs: number }
  | { readonly type: 'retain'; readonly days: number }
  | { readonly type: 'restart'; readonly downMs: number }

const label = fc.constantFrom('a', 'b')
const subscriber = fc.nat(2)

const event = merged(
  all({ data: all({ kind: label, size: fc.constantFrom('s', 'l') }) }),
  fc.oneof(
    { withCrossShrink: true },
    { weight: 4, arbitrary: some({ groupId: fc.constantFrom('g', 'h'), metadata: all({ tier: label }) }) },
    { weight: 1, arbitrary: some({ groupId: fc.constant('g'), deduplicationId: label }) },
  ),
)

const on = (Scope: string, Pattern: string) => ({ Scope, Pattern })
const [KIND, TIER] = [on('DATA', '{"kind":["a"]}'), on('METADATA', '{"tier":["a"]}')]
const FILTERS = [
  [KIND],
  [on('DATA', '{"kind":["b"]}')],
  [on('DATA', '{"kind":["a","b"],"size":["s"]}')],
  [on('DATA', '{ "size": ["s"], "kind": ["a", "b"] }')],
  [KIND, TIER],
  [TIER, KIND],
  [on('SYSTEM_METADATA', '{"aws:DeliveryType":["LIVE"]}')],
].map((Filters) => ({ Filters }))

const wrapping = (via: string) => ({
  Type: 'JSONATA',
  JsonataConfiguration: { Expression: `{% {"via": "${via}", "Data": $events.Data} %}` },
})

const BLOCKS = {
  FilterConfiguration: fc.constantFrom<object>(...FILTERS, {}, {}),
  Transformer: fc.constantFrom<object>(wrapping('a'), wrapping('b'), {}, { Type: 'WITH_METADATA' }),
  InvokeConfiguration: merged(
    all({ RoleArn: role }),
    some({ HttpParameters: some({ HeaderParameters: all({ 'x-via': label }) }) }),
  ),
  RetryPolicy: some({ MaxRetryAttempts: fc.constantFrom(0, 1, 2, 5), MaxEventAgeInSeconds: fc.constantFrom(60, 3600) }),
  BatchConfiguration: some({ MaxBatchSize: fc.constant(1), MaxBatchWindowInSeconds: fc.constantFrom(0, 10) }),
  ...SETTINGS,
}

/** Adds one of the choices only occasionally, so that most steps are accepted. */
export const seldom = (choices: readonly object[]) =>
  fc.oneof(
    { withCrossShrink: true },
    { weight: 9, arbitrary: fc.constant({}) },
    { weight: 1, arbitrary: fc.constantFrom(...choices) },
  )

const mistakes = MISTAKES.map(([, members]) => members)

/** Picks fewer than half of the members, so that some stay unchanged for long. */
const fewOf = (choices: typeof BLOCKS) =>
  fc
    .tuple(some(choices), fc.subarray(Object.keys(choices)))
    .map(([members, names]) => Object.fromEntries(Object.entries(members).filter(([name]) => names.includes(name))))

const blocks = fewOf(BLOCKS)

const stopOrResume = fc.constantFrom(
  { State: 'STOPPED' },
  { State: 'RUNNING' },
  { State: 'RUNNING', ResumePosition: 'LATEST' },
  { State: 'STOPPED' },
  { State: 'RUNNING', ResumePosition: 'LAST_PROCESSED' },
)

const creation = merged(
  all({ Name: fc.constantFrom('a', 'b', 'c', 'd') }),
  merged(
    fewOf({ ...BLOCKS, FilterConfiguration: fc.constantFrom<object>(...FILTERS) }),
    some({
      Type: fc.constantFrom('FIFO', 'FIFO', 'UNORDERED'),
      State: fc.constantFrom('RUNNING', 'RUNNING', 'STOPPED'),
    }),
  ),
)

const replay = some({
  startAgoMs: fc.constantFrom(5 * MINUTE_MS, 13 * HOUR_MS, MINUTE_MS, 400 * DAY_MS),
  endAgoMs: fc.constantFrom(0, 5 * MINUTE_MS, -MINUTE_MS),
})

const step = (type: HistoryStep['type'], weight: number, members: fc.Arbitrary<object>) => ({
  type,
  weight,
  arbitrary: members.map((each) => ({ type, ...each }) as HistoryStep),
})

const STEPS = [
  step('publish', 12, all({ events: nonEmpty(event, 4) })),
  step(
    'wait',
    7,
    all({
      spanMs: fc.constantFrom(SECOND_MS, 20 * SECOND_MS, MINUTE_MS, 5 * MINUTE_MS, 13 * HOUR_MS, DAY_MS, 2 * DAY_MS),
    }),
  ),
  step('update', 7, all({ subscriber, request: merged(blocks, seldom(mistakes)) })),
  step('update', 7, all({ subscriber, request: simplestFirst<object>(stopOrResume, merged(stopOrResume, blocks)) })),
  step(
    'answer',
    6,
    fc.constantFrom<object>(
      { status: 503, retryAfterSeconds: 20 },
      { status: 200 },
      { status: 429, retryAfterSeconds: 45 },
      { status: 503 },
      { status: 400 },
      { status: 500, retryAfterSeconds: -1 },
    ),
  ),
  step(
    'create',
    3,
    merged(
      all({ request: merged(creation, seldom([...mistakes, ...CREATE_MISTAKES.map(([, members]) => members)])) }),
      some({ replay }),
    ),
  ),
  step('churn', 2, all({ subscriber, changes: fc.constantFrom(1, 12, 24) })),
  step('restart', 2, all({ downMs: fc.constantFrom(0, MINUTE_MS, DAY_MS) })),
  step('redrive', 2, all({ subscriber })),
  step('retain', 1, all({ days: fc.constantFrom(1, 3) })),
  step('revoke', 1, all({ subscriber })),
  step('delete', 1, all({ subscriber })),
]

const updating = (request: object) => ({ type: 'update', request })
const publishing = { type: 'publish', events: [{ data: { kind: 'a', size: 's' } }] }

/** Runs of steps on one subscriber that chance alone would seldom line up. */
const EPISODES = [
  [
    { type: 'churn', changes: 24 },
    { type: 'wait', spanMs: DAY_MS - 1 },
    { type: 'churn', changes: 1 },
    { type: 'wait', spanMs: 1 },
    { type: 'churn', changes: 1 },
  ],
  [
    updating({ State: 'STOPPED' }),
    publishing,
    updating({ FilterConfiguration: FILTERS[2], Transformer: wrapping('c') }),
    publishing,
    updating({ Transformer: wrapping('d') }),
    updating({ State: 'RUNNING' }),
  ],
] as HistoryStep[][]

/** Each step is kept unless its die is zero, so an episode too shrinks by losing steps. */
const episode = fc
  .tuple(fc.constantFrom(...EPISODES), subscriber, fc.array(fc.nat(19), { minLength: 6, maxLength: 6 }))
  .map(([steps, which, dice]) =>
    steps
      .filter((_, at) => dice[at] !== 0)
      .map((each) => (each.type === 'churn' || each.type === 'update' ? { ...each, subscriber: which } : each)),
  )

export interface HistoryOptions<Step extends { readonly type: string } = HistoryStep> {
  readonly maxSteps?: number
  readonly without?: readonly Step['type'][]
}

/** A subscriber is created, and then anything happens. Some requests are invalid, or come at the wrong time. */
export const subscriberHistory = ({ maxSteps = 40, without = [] }: HistoryOptions = {}): fc.Arbitrary<
  HistoryStep[]
> => {
  const isWanted = ({ type }: Pick<HistoryStep, 'type'>) => !without.includes(type)
  const single = fc.oneof(...STEPS.filter(isWanted)).map((each) => [each])
  const next = fc.oneof({ weight: 29, arbitrary: single }, { weight: 1, arbitrary: episode })
  const first = step('create', 1, all({ request: creation })).arbitrary
  return fc
    .tuple(first, fc.array(next, { maxLength: maxSteps - 1, size: 'max' }))
    .map(([one, rest]) => [one, ...rest.flat().filter(isWanted)].slice(0, maxSteps))
}
