// `erase` chooses bus events and records their erasure. The server's eraser carries that out, and the query waits for it.
import * as E from 'fp-ts/lib/Either.js'
import type * as t from 'io-ts'
import { parseArn, parseResourceArn } from '../../../domain/aws/arn.js'
import { structure, text } from '../../../domain/aws/shape.js'
import { ERASED_PER_RECORD, type BusEventsErased, type ErasureFinished } from '../../../domain/erasure.js'
import { refuse, type Result } from '../../../domain/event-sourcing/refusal.js'
import { streams } from '../../../domain/event-sourcing/streams.js'
import { allCopiesOf } from '../../delivery/lineage.js'
import { readBackwards, readStream, retainedIn } from '../../ledger/read-stream.js'
import type { ResourceEntry } from '../../resources/directory.js'
import type { Query, QueryContext } from '../context/query.js'
import { resourceName, several, yesOrNo } from '../context/request-fields.js'
import { busIdOf, resolveBusOrArchive, resourcesNamed } from '../context/resolve-name.js'
import { plural } from '../context/wording.js'
import { isInAccountRegion } from '../history/named.js'
import { criteriaOf, SEARCH_MEMBERS } from '../search/plan.js'
import { literalPattern } from '../search/text-match.js'
import type { WritableQueryContext } from '../undelivered/choosing.js'
import { untracedCopies, untracedOrigins } from './batches.js'
import { chooseByIds, chooseBySearch, outlivedIn, type Choice } from './choose.js'
import { locate } from '../readers/locate.js'

const EXAMPLES_MAX = 10

export const EraseRequest = structure(
  /** The reason is kept for ever. */
  { bus: resourceName, reason: text({ min: 1, max: 512 }) },
  {
    /** Event ids or sequence numbers. Give these, or one of the next two. */
    ids: several(text({ min: 1, max: 128 }), 1000),
    contains: SEARCH_MEMBERS.contains,
    where: SEARCH_MEMBERS.where,
    dryRun: yesOrNo,
    /** Writes even a large SQLite file anew, which pauses the server. Without it, such an erasure is not complete. */
    vacuum: yesOrNo,
  },
)
export type EraseRequest = t.TypeOf<typeof EraseRequest>

export interface Erased {
  readonly bus: string
  readonly dryRun: boolean
  /** How many events were chosen. */
  readonly selected: number
  /** How many were erased, which is 0 in a dry run. */
  readonly erased: number
  /** How many forwarded, archived and replayed copies they have, which are erased with them. */
  readonly copies: number
  /** The ids of the first few. */
  readonly examples: readonly string[]
  /** Whether nothing of them is left in the ledger or on this server. It is false in a dry run. */
  readonly isComplete: boolean
  /** A sentence on each thing that is left in the ledger or on this server. */
  readonly remains: readonly string[]
  /** What no erasure reaches, and what was not searched. */
  readonly notes: readonly string[]
}

const ELSEWHERE = 'Targets, dead-letter queues, backups and exported bundles keep what they already have.'
const INTERRUPTED =
  'The erasure is recorded, but the server stopped before it was finished. Its next start, or another node, finishes it.'
const IN_SOURCE = "A record that is still in the pipe's source will be read again, so remove it there."

/** Lists what is named, and then its bus, the earlier buses of that name there, and the archives of them all. */
const logsOf = ({ projections }: QueryContext, given: string): Result<ResourceEntry[]> =>
  E.flatMap(resolveBusOrArchive(projections, given), (named) => {
    const bus = (named.kind === 'archive' && projections.directory.byId(busIdOf(named))) || named
    if (bus.foreign) return refuse('AccessDenied', `Only the account that owns ${bus.arn} can erase its events.`)
    const namesakes = resourcesNamed(projections, given, bus)
    const buses = [bus, ...namesakes.filter((each) => each.id !== bus.id && isInAccountRegion(each, parseArn(bus.arn)))]
    const logs = [...buses, ...buses.flatMap(({ id }) => projections.directory.archivesOf(id))]
    return E.right([named, ...logs.filter(({ id }) => id !== named.id)])
  })

/** Matches a string in JSON, and its colon if it is a key. */
const STRING = /"((?:[^"\\]|\\.)*)"(\s*:)?/g
/** A pattern's shorter values would turn up in a reason by chance. */
const SOUGHT_LENGTH_MIN = 5

const soughtBy = ({ contains, where = '' }: EraseRequest): string[] =>
  contains === undefined
    ? [...where.matchAll(STRING)].flatMap(([, text = '', colon]) =>
        colon || text.length < SOUGHT_LENGTH_MIN ? [] : text,
      )
    : [contains]

const choose = async (context: QueryContext, logs: ResourceEntry[], request: EraseRequest): Promise<Result<Choice>> => {
  const { ids, contains, where, reason } = request
  if ([ids?.[0], contains, where].filter((each) => each !== undefined).length !== 1)
    return refuse('InvalidInput', 'Choose the events in exactly one way: by ids, by contains or by where.')
  if (contains?.trim() === '') return refuse('InvalidInput', 'The text is blank, which nearly every event contains.')
  if (reason.trim() === '') return refuse('InvalidInput', 'The reason is blank.')
  if (soughtBy(request).some((sought) => literalPattern(sought).test(reason)))
    return refuse('InvalidInput', 'The reason is kept for ever, so it must not have the text that is to be erased.')
  if (ids?.length) return chooseByIds(context, logs, ids)
  const fits = criteriaOf({ contains, where })
  return E.isLeft(fits) ? fits : E.right(await chooseBySearch(context, logs, fits.right, contains))
}

/** Counts the stored copies beyond one for each event. */
const countCopies = ({ projections }: QueryContext, { byLog, originals }: Choice): number => {
  const places = new Set<string>()
  for (const [logId, chosen] of byLog) {
    for (const key of chosen.keys()) places.add(`${logId} ${key}`)
    const eventIds = [...chosen.values()].flatMap(({ eventId }) => eventId ?? [])
    for (const copy of allCopiesOf(projections.lineage, logId, eventIds)) places.add(`${copy.logId} ${copy.sequence}`)
  }
  return Math.max(0, places.size - originals.size)
}

/** An erasure goes from an event to its copies, and never back to another bus, where the event may say more. */
const originalsLeft = async (context: QueryContext, { forwardedFrom }: Choice): Promise<string[]> => {
  const { projections } = context
  const byBus = new Map<string, string[]>()
  for (const [eventId, arn] of forwardedFrom) {
    const origin = projections.directory.byArn(arn)
    if (!origin || origin.foreign || projections.erasures.ofId(origin.id, eventId)) continue
    if (E.isLeft(await locate(context, eventId, [origin]))) continue
    if (!byBus.get(arn)?.push(eventId)) byBus.set(arn, [eventId])
  }
  return [...byBus].map(
    ([arn, ids]) =>
      `${plural(ids.length, 'event')} came from ${parseResourceArn(arn).name}, which still has what was forwarded, such as event ${ids[0]}. Erase there too.`,
  )
}

const notSearched = (context: QueryContext, logs: readonly ResourceEntry[], { where }: EraseRequest): string[] =>
  where !== undefined &&
  logs.some((log) => log.kind !== 'archive' && outlivedIn(context, log).from < outlivedIn(context, log).below)
    ? [
        'Some events have aged out while the requests and answers of their deliveries have not. Only a text can find those.',
      ]
    : []

/**
 * Records the erasure on one log, and gives a function that waits until it has been carried out. That gives
 * `undefined` if the server stops first, or the caller leaves.
 */
const eraseOn = async (
  context: WritableQueryContext,
  logId: string,
  events: readonly BusEventsErased[],
): Promise<Result<() => Promise<ErasureFinished[] | undefined>>> => {
  const { streams: heads, erasures } = context.projections
  const stream = streams.erasures(logId)
  let first = 0
  const recorded = await context.record!('Erase', stream, () => {
    first = heads.headOf(stream).revision + 1
    return E.right(events)
  })
  if (E.isLeft(recorded)) return recorded
  return E.right(async () => {
    try {
      while (erasures.unfinishedOf(logId)) await context.waitFor(stream, heads.headOf(stream).revision + 1)
    } catch {
      return undefined
    }
    const finished: ErasureFinished[] = []
    for await (const { event } of readStream(context, stream, { from: first }))
      if (event.type === 'ErasureFinished' && event.beforeRevision > first) finished.push(event)
    return finished
  })
}

/**
 * Returns the log's last erasures again, unless they were complete. Erased events can no longer be found by a search, so
 * a command that is repeated would otherwise report success for what is still there.
 */
const incompleteOn = async (context: QueryContext, logId: string): Promise<BusEventsErased[]> => {
  const stream = streams.erasures(logId)
  const again: BusEventsErased[] = []
  let beforeRevision: number | undefined
  for await (const { event, revision } of readBackwards(context, stream, retainedIn(context, stream))) {
    if (event.type === 'ErasureFinished') {
      if (again.length > 0 || event.remains.length === 0) break
      beforeRevision ??= event.beforeRevision
    }
    if (event.type === 'BusEventsErased' && event.partOf === undefined && revision < (beforeRevision ?? Infinity))
      again.unshift(event)
  }
  return again
}

const recordsOf = (chosen: readonly { sequence?: number; eventId?: string }[], reason: string): BusEventsErased[] => {
  const records: BusEventsErased[] = []
  for (let from = 0; from < chosen.length; from += ERASED_PER_RECORD) {
    const part = chosen.slice(from, from + ERASED_PER_RECORD)
    const sequences = part.flatMap(({ sequence }) => sequence ?? [])
    records.push({ type: 'BusEventsErased', sequences, eventIds: part.flatMap(({ eventId }) => eventId ?? []), reason })
  }
  return records
}

export const erase: Query<EraseRequest, Erased, WritableQueryContext> = {
  request: EraseRequest,
  async ask(context, request) {
    const dryRun = request.dryRun === true
    if (!dryRun && !context.record)
      return refuse('InvalidInput', 'Only a POST to a running server can erase. Anything else can only be a dry run.')
    const logs = logsOf(context, request.bus)
    if (E.isLeft(logs)) return logs
    const choice = await choose(context, logs.right, request)
    if (E.isLeft(choice)) return choice
    const { byLog, originals } = choice.right
    const copies = countCopies(context, choice.right)

    // Every erasure is recorded before any is waited for, so that a caller who leaves does not leave some undone.
    const records = new Map([...byLog].map(([id, chosen]) => [id, recordsOf([...chosen.values()], request.reason)]))
    if (byLog.size === 0) for (const { id } of logs.right) records.set(id, await incompleteOn(context, id))
    const waits = []
    for (const [logId, events] of dryRun ? [] : records) {
      const wait = await eraseOn(
        context,
        logId,
        events.map((event) => ({ ...event, vacuums: request.vacuum || undefined })),
      )
      if (E.isLeft(wait)) return wait
      waits.push(wait.right)
    }
    const finished: ErasureFinished[] = []
    for (const wait of waits) {
      const records = await wait()
      if (!records) return refuse('InvalidState', INTERRUPTED)
      finished.push(...records)
    }
    const remains = new Set(finished.flatMap((each) => each.remains))
    const unreached = logs.right[0]!.kind === 'pipe' ? [ELSEWHERE, IN_SOURCE] : [ELSEWHERE]
    for (const sentence of await originalsLeft(context, choice.right)) remains.add(sentence)
    for (const sentence of await untracedCopies(context, choice.right)) remains.add(sentence)
    return E.right({
      bus: logs.right[0]!.name,
      dryRun,
      selected: originals.size,
      erased: dryRun ? 0 : originals.size,
      copies,
      examples: [...originals].filter((id) => !id.includes(' ')).slice(0, EXAMPLES_MAX),
      isComplete: !dryRun && remains.size === 0,
      remains: [...remains],
      notes: [
        ...untracedOrigins(choice.right),
        ...notSearched(context, logs.right, request),
        ...(originals.size > 0 ? unreached : []),
      ],
    })
  },
}
