// Opens again the deliveries that ended badly. It is the one question that writes.
import * as E from 'fp-ts/lib/Either.js'
import type * as t from 'io-ts'
import { oneOf, structure, text } from '../../domain/api/shape.js'
import { ErrorCode } from '../../domain/delivery/attempt.js'
import type { DeliveriesRedriven, Match } from '../../domain/delivery/events.js'
import { refuse, type Decision, type Refusable } from '../../domain/refusal.js'
import { streams } from '../../domain/streams.js'
import { unrevoked, type Subscriber } from '../../domain/subscriber/state.js'
import { BAD_ENDS, type BadEnd } from '../bad-ends.js'
import type { Known } from '../directory.js'
import { busEventAt } from './bus-events.js'
import type { Evidence, Question } from './evidence.js'
import { locateOn } from './locate.js'
import { busIdOf, fullNameOf, referenceTo, resolve } from './naming.js'
import { isInPeriod, periodOf } from './period.js'
import { moment, resourceName, several, yesOrNo } from './request-members.js'
import { iso } from './time.js'

const PER_RECORD = 2000
const EXAMPLES_MAX = 10

export const RedriveRequest = structure(
  { subscriber: resourceName },
  {
    /** Bounds on when the delivery ended. */
    since: moment,
    until: moment,
    ends: several(oneOf(...BAD_ENDS), BAD_ENDS.length),
    codes: several(oneOf(...Object.keys(ErrorCode.keys)), 20),
    /** Event ids or sequence numbers. */
    ids: several(text({ min: 1, max: 128 }), 1000),
    dryRun: yesOrNo,
  },
)
export type RedriveRequest = t.TypeOf<typeof RedriveRequest>

export interface Redrive {
  readonly subscriber: string
  readonly subscriberArn: string
  readonly reference: string
  readonly dryRun: boolean
  /** How many deliveries were opened again. 0 in a dry run. */
  readonly redriven: number
  /** How many were chosen. */
  readonly selected: number
  readonly causes: readonly { readonly end: BadEnd['end']; readonly code?: ErrorCode; readonly count: number }[]
  readonly examples: readonly {
    readonly eventId: string
    readonly end: BadEnd['end']
    readonly code?: ErrorCode
    readonly endedAt: string
  }[]
  /** The ids asked for that were not chosen: they are delivered, still open, never matched, or outside the other choices. */
  readonly passedOver: readonly string[]
  /** If so, what was redriven waits for a resume. */
  readonly stopped: boolean
}

/** Evidence that can also be added to, for a caller. */
export interface Recorder extends Evidence {
  /** `decide` sees projections that hold the whole stream. Absent where the ledger is only being read. */
  readonly record?: (stream: string, decide: () => Decision<DeliveriesRedriven>) => Promise<Refusable<unknown>>
}

const redrivable = ({ projections }: Evidence, known: Known): Refusable<Subscriber> => {
  const subscriber = projections.subscribers.byId(known.id)
  if (subscriber) return unrevoked(subscriber, 'redriven')
  return refuse(
    'InvalidState',
    `${fullNameOf(known)} ${known.imported ? 'runs on AWS' : 'was deleted'}, so nothing can be sent to it.`,
  )
}

const matchesOf = (chosen: readonly BadEnd[], { id, filterVersion, ordering }: Subscriber): Match[] => {
  const matches: (Match & { sequences: number[]; groups?: (string | null)[] })[] = []
  for (const { sequence, ingestedMs, group } of chosen) {
    if (matches.at(-1)?.ingestedMs !== ingestedMs)
      matches.push({
        subscriberId: id,
        filterVersion,
        ingestedMs,
        sequences: [],
        groups: ordering === 'FIFO' ? [] : undefined,
      })
    matches.at(-1)?.sequences.push(sequence)
    matches.at(-1)?.groups?.push(group ?? null)
  }
  return matches
}

/** Opening a delivery takes it off the list of bad ends in the same append, so a second run finds nothing to send. */
export const redrive: Question<RedriveRequest, Redrive, Recorder> = {
  request: RedriveRequest,
  async ask(evidence, { subscriber: given, since, until, ends, codes, ids, dryRun = false }) {
    const { projections, nowMs, record } = evidence
    if (!dryRun && !record)
      return refuse(
        'InvalidState',
        'Only a running server can redrive, and only for a POST to /api/redrive. Otherwise, ask for a dry run.',
      )
    const period = periodOf({ since, until }, nowMs)
    if (E.isLeft(period)) return period
    const found = resolve(projections, given, { kinds: ['subscriber'] })
    if (E.isLeft(found)) return found
    const known = found.right
    const subscriber = redrivable(evidence, known)
    if (E.isLeft(subscriber)) return subscriber
    const bus = projections.directory.byId(busIdOf(known))
    if (!bus) throw new Error(`${known.arn} has no bus`)

    const asked = new Map<number, string>()
    for (const id of ids ?? []) {
      const located = await locateOn(evidence, id, bus)
      if (E.isLeft(located)) return located
      asked.set(located.right.busEvent.sequence, id)
    }
    const retainedMs = projections.retentionWindowStartMs(bus.id, nowMs)
    const isChosen = ({ end, code, endedMs, ingestedMs }: BadEnd): boolean =>
      ingestedMs >= retainedMs &&
      isInPeriod(period.right, endedMs) &&
      (ends?.includes(end) ?? true) &&
      (codes?.includes(code ?? '') ?? true)
    const pageFrom = (from: number): BadEnd[] =>
      ids
        ? [...asked.keys()]
            .filter((sequence) => sequence >= from)
            .sort((a, b) => a - b)
            .flatMap((sequence) => projections.badEnds.of(known.id, sequence) ?? [])
        : projections.badEnds.from(known.id, from, PER_RECORD)

    const causes = new Map<string, Redrive['causes'][number]>()
    const examples: Redrive['examples'][number][] = []
    const passedOver = new Map(asked)
    const lastSequence = projections.deliveryView.publishedBeforeSequence(bus.id)
    for (let from = 0; from < lastSequence;) {
      let chosen: BadEnd[] = []
      let next = lastSequence
      // It is called again after a conflict, so the page is chosen inside it.
      const decide = (): Decision<DeliveriesRedriven> => {
        const current = redrivable(evidence, known)
        if (E.isLeft(current)) return current
        const page = pageFrom(from)
        chosen = page.filter(isChosen)
        next = (page.at(-1)?.sequence ?? lastSequence) + 1
        if (chosen.length === 0) return E.right([])
        const { revision } = projections.streams.headOf(known.stream)
        const matches = matchesOf(chosen, current.right)
        return E.right([{ type: 'DeliveriesRedriven', subscriberId: known.id, revision, matches }])
      }
      const decided = record && !dryRun ? await record(streams.deliveries(bus.id), decide) : decide()
      if (E.isLeft(decided)) return decided
      for (const { sequence, end, code, endedMs } of chosen) {
        causes.set(`${end} ${code}`, { end, code, count: 1 + (causes.get(`${end} ${code}`)?.count ?? 0) })
        passedOver.delete(sequence)
        const busEvent = examples.length < EXAMPLES_MAX && (await busEventAt(evidence, bus, sequence))
        if (busEvent) examples.push({ eventId: busEvent.entry.id, end, code, endedAt: iso(endedMs) })
      }
      from = next
      evidence.progress(Math.min(from, lastSequence), lastSequence)
      await evidence.pause()
    }

    const selected = [...causes.values()].reduce((sum, { count }) => sum + count, 0)
    return E.right({
      subscriber: fullNameOf(known),
      subscriberArn: known.arn,
      reference: referenceTo(projections, known),
      dryRun,
      redriven: dryRun ? 0 : selected,
      selected,
      causes: [...causes.values()].sort((a, b) => b.count - a.count),
      examples,
      passedOver: [...passedOver.values()],
      stopped: subscriber.right.state === 'STOPPED',
    })
  },
}
