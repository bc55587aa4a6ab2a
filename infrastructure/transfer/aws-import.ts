// Adds what was gathered from AWS to a ledger. Whatever can refuse the import is decided before the first append.
import * as E from 'fp-ts/lib/Either.js'
import { parseResourceArn } from '../../domain/aws/arn.js'
import { chooseClassicBus, chooseCustomBus } from '../../domain/aws-import/choose-bus.js'
import {
  decideCalls,
  decideCaptured,
  decideDescribes,
  decideResources,
  decideSteps,
  withReturningDescriptions,
  type Append,
  type CapturedCounts,
  type DescribeOutcome,
  type ExistingState,
} from '../../domain/aws-import/decide.js'
import { importedIdOf, type CallObserved, type SubscriberObserved } from '../../domain/aws-import/events.js'
import type { Captured, SeenCall, SeenStep } from '../../domain/aws-import/import-document.js'
import { hasLogsTarget, isDescription } from '../../domain/aws-import/rule-history.js'
import { isIn } from '../../domain/catalogue.js'
import type { Result } from '../../domain/event-sourcing/refusal.js'
import { streams, type AccountRegion } from '../../domain/event-sourcing/streams.js'
import { readJson } from '../../domain/support/json/document.js'
import { readStream, type StreamReader } from '../../projections/ledger/read-stream.js'
import type { Projections } from '../../projections/projections.js'
import { fullNameOf } from '../../projections/queries/context/resolve-name.js'
import { plural } from '../../projections/queries/context/wording.js'
import { hasCapability } from '../../projections/resources/kinds.js'
import type { Watch } from '../queries/sources.js'
import { readerOf } from '../storage/event-store/reading.js'
import type { LedgerWithProjections } from '../storage/open-ledger.js'
import { Projector } from '../storage/projector/projector.js'
import { OperatorError } from '../support/operator-error.js'
import { formOf, type Gathered } from './gather.js'
import { appendImported, catchUp } from './loading.js'

/** What was imported for one bus. `steps` counts the new dead letters, records of bus logs and publishes. */
export interface ImportedForBus extends CapturedCounts {
  readonly bus: string
  readonly busArn: string
  readonly steps: number
}

export interface ImportedEvidence {
  readonly kind: 'evidence'
  /** One for each Describe. `name` is `BUS/NAME`. */
  readonly subscribers: readonly (DescribeOutcome & { readonly name: string })[]
  /** The rules that the evidence names. */
  readonly rules: readonly { readonly name: string; readonly arn: string }[]
  /** How many new calls on rules and subscribers were stored. */
  readonly calls: number
  readonly buses: readonly ImportedForBus[]
  /** The bus of the events that did not name their own. */
  readonly events?: Omit<ImportedForBus, 'steps'>
  /** What was read but not kept, in sentences. */
  readonly warnings: readonly string[]
}

const orThrow = <A>(result: Result<A>): A => {
  if (E.isLeft(result)) throw new OperatorError(`Nothing was imported. ${result.left.message}`)
  return result.right
}

const existingIn = ({ directory, evidence }: Projections): ExistingState => ({
  resource: (id, arn) => directory.withArn(arn).find(({ imported }) => !imported) ?? directory.byId(id),
  hasEvidence: evidence.has,
  busIdsOfCaptured: (eventId) => evidence.placesOf(eventId).map(({ busId }) => busId),
})

const earlierDescribes = async (reader: StreamReader, { described }: Gathered) => {
  const observations = new Map<string, SubscriberObserved[]>(
    described.map(({ observed }) => [observed.described.id, []]),
  )
  for (const [id, earlier] of observations)
    for await (const recorded of readStream(reader, streams.observed(id)))
      if (isIn('observed', recorded)) earlier.push(recorded.event)
  return (id: string) => observations.get(id) ?? []
}

/** For each description that the ledger has seen before, finds the latest one of the same rule and operation. */
const latestDescriptions = async (reader: StreamReader, calls: readonly SeenCall[], existing: ExistingState) => {
  const latest = new Map<SeenCall, CallObserved>()
  for (const seen of calls.filter(({ call }) => isDescription(call) && existing.hasEvidence(call.key)))
    for await (const { event } of readStream(reader, streams.evidence(importedIdOf(seen.arn))))
      if (event.type === 'CallObserved' && event.operation === seen.call.operation) latest.set(seen, event)
  return (seen: SeenCall) => latest.get(seen)
}

const busesWithLogsTarget = async (reader: StreamReader, { directory }: Projections, gathered: Gathered) => {
  const busArns = [...gathered.withLogsTarget]
  for (const { kind, imported, stream, busArn } of directory.all())
    if (kind === 'rule' && imported)
      for await (const { event } of readStream(reader, stream))
        if (event.type === 'CallObserved' && hasLogsTarget(event)) busArns.push(busArn!)
  return busArns
}

/** Returns the bus of each form of event that does not name its own. */
const chooseBuses = async (reader: StreamReader, projections: Projections, gathered: Gathered, given?: string) => {
  const buses = projections.directory.all().filter((resource) => hasCapability(resource, 'events'))
  const described = gathered.described.map(({ observed }) => observed.described.busArn)
  const candidates = {
    onAws: [...described, ...gathered.arns, ...buses.flatMap(({ arn, imported }) => (imported ? arn : []))],
    own: buses.flatMap(({ arn, imported }) => (imported ? [] : arn)),
  }
  const chosen = new Map<string, string>()
  for (const [form, { payload }] of gathered.withoutBus) {
    const withLogsTarget = form === 'logs-target' ? await busesWithLogsTarget(reader, projections, gathered) : []
    const home = readJson(payload)?.value as AccountRegion
    const bus =
      form === 'with-metadata'
        ? chooseCustomBus(given, candidates)
        : chooseClassicBus(given, candidates, { home, withLogsTarget })
    chosen.set(form, orThrow(bus))
  }
  return chosen
}

const groupByBus = (part: readonly (Captured | SeenStep)[], chosen: ReadonlyMap<string, string>) => {
  const byBus = new Map<string, { captured: Captured[]; steps: SeenStep[] }>()
  for (const each of part) {
    const busArn = each.kind === 'step' ? each.busArn : (each.busArn ?? chosen.get(formOf(each))!)
    const group = byBus.get(busArn) ?? { captured: [], steps: [] }
    if (each.kind === 'step') group.steps.push(each)
    else group.captured.push(each)
    byBus.set(busArn, group)
  }
  return byBus
}

export const importFromAws = async (
  { ledger, tables }: LedgerWithProjections,
  gathered: Gathered,
  bus: string | undefined,
  watch: Watch,
): Promise<ImportedEvidence> => {
  const projector = new Projector(ledger, tables)
  const projections = await catchUp(projector, ledger, watch)
  const [reader, existing] = [readerOf(ledger), existingIn(projections)]
  const append = async (appends: readonly Append[]): Promise<void> => {
    await appendImported(ledger, appends, projections.streams.headOf, Date.now())
    await catchUp(projector, ledger, watch)
  }

  const chosen = await chooseBuses(reader, projections, gathered, bus)
  const described = gathered.described.flatMap(({ observed }) => [observed.described.arn, observed.described.busArn])
  const openings = orThrow(decideResources([...described, ...gathered.arns, ...chosen.values()], existing))
  const describes = orThrow(decideDescribes(gathered.described, await earlierDescribes(reader, gathered)))
  await append([...openings, ...describes.appends])

  let calls = 0
  for (const part of gathered.calls.drain()) {
    const appends = decideCalls(
      withReturningDescriptions(part, await latestDescriptions(reader, part, existing)),
      existing,
    )
    calls += appends.length
    await append(appends)
  }
  const buses = new Map<string, ImportedForBus>()
  for (const part of gathered.events.drain())
    for (const [busArn, group] of groupByBus(part, chosen)) {
      const { appends, counts } = decideCaptured(group.captured, busArn, existing)
      const steps = decideSteps(group.steps, busArn, existing)
      await append([...appends, ...steps.appends])
      const sum = (count: keyof CapturedCounts | 'steps', more: number) => (buses.get(busArn)?.[count] ?? 0) + more
      buses.set(busArn, {
        bus: parseResourceArn(busArn).name,
        busArn,
        stored: sum('stored', counts.stored),
        duplicates: sum('duplicates', counts.duplicates),
        elsewhere: sum('elsewhere', counts.elsewhere),
        steps: sum('steps', steps.stored),
      })
    }

  const named = (arn: string) => projections.directory.byArn(arn)
  const subscribers = describes.subscribers.map((each) => ({
    name: fullNameOf({ ...each, name: parseResourceArn(each.arn).name }),
    ...each,
  }))
  const rules = [...gathered.arns].flatMap((arn) =>
    named(arn)?.kind === 'rule' ? { name: fullNameOf(named(arn)!), arn } : [],
  )
  const undescribed = [...gathered.arns].filter((arn) => !named(arn)).length
  const { steps, ...events } = buses.get([...chosen.values()][0] ?? '') ?? {}
  const warnings = [
    ...gathered.warnings,
    ...subscribers
      .filter(({ outcome }) => outcome === 'outdated')
      .map(({ name }) => `A Describe of ${name} was left out, because the ledger has a later one.`),
    ...[...buses.values()].flatMap(({ elsewhere }) =>
      elsewhere ? `The ledger has ${elsewhere} of these events on another bus, where they stay.` : [],
    ),
    ...(undescribed > 0
      ? [
          `CloudTrail hides filters, so the calls on ${plural(undescribed, 'subscriber')} show once its Describe is imported.`,
        ]
      : []),
  ]
  return {
    kind: 'evidence',
    subscribers,
    rules,
    calls,
    buses: [...buses.values()],
    events: 'bus' in events ? events : undefined,
    warnings,
  }
}
