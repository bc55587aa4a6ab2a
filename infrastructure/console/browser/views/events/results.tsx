import type { ComponentChildren } from 'preact'
import type { Verdict } from '../../../../../projections/queries/explain/verdicts.js'
import { kindOf } from '../../../../../projections/queries/search/preview.js'
import type { Name } from '../../../../../projections/queries/overview/names.js'
import type { ListedEvent } from '../../../../../projections/queries/overview/newest-events.js'
import { isBus, labelAmong, ownerKindOf } from '../../kinds.js'
import { Badge, VerdictBadge } from '../../parts/badge.js'
import { Preview } from '../../parts/code.js'
import { QueryResult, DamageBadge, DamageNotices, Empty } from '../../parts/notices.js'
import { Pager } from '../../parts/fields.js'
import { Time } from '../../parts/layout.js'
import { linkTo, type UrlParams } from '../../route.js'
import { counted, number } from '../../words.js'
import { PAGE_EVENTS, useSearch, type Found } from './search.js'

type Row = ListedEvent & { readonly bus: string }

/** Merges the results of several buses by time. A single bus keeps its own order, which for an import may differ. */
const newestOf = (searched: readonly Found[]): Row[] => {
  const rows = searched.flatMap(({ bus, events }) => events.map((event) => ({ ...event, bus })))
  return searched.length > 1 ? rows.sort((a, b) => Date.parse(b.time) - Date.parse(a.time)).slice(0, PAGE_EVENTS) : rows
}

interface TableProps {
  readonly rows: readonly Row[]
  readonly buses: readonly Name[]
  readonly subscriber?: string
  /** Given if the rows are of several buses. */
  readonly labelOf?: (bus: string) => string
}

const kindAt = (buses: readonly Name[], bus: string | undefined) =>
  buses.find(({ reference }) => reference === bus)?.kind ?? 'bus'

const hasOnlyBuses = (buses: readonly Name[]): boolean => buses.every(({ kind }) => isBus(kind))

/** Says where an event is, if its id does not. An archive may be the last to hold it, and on AWS it keeps its id on every bus. */
const placeOf = (buses: readonly Name[], bus: string, time: string): UrlParams => {
  const named = buses.find(({ reference }) => reference === bus)
  return named?.kind === 'archive' ? { archive: bus, archivedAt: time } : { bus: named?.imported && bus }
}

const recordInWords = ({ id, receiveCount = 1 }: NonNullable<Row['sourceRecord']>): string =>
  receiveCount > 1 ? `${id} · received ${receiveCount} times` : id

const Table = ({ rows, buses, subscriber, labelOf }: TableProps) => (
  <table>
    <thead>
      <tr>
        <th class="when">{rows.every(({ sourceRecord }) => sourceRecord) ? 'Read' : 'Published'}</th>
        {labelOf && <th class="when">{hasOnlyBuses(buses) ? 'Bus' : 'In'}</th>}
        {subscriber && <th class="status">Verdict</th>}
        <th>Data</th>
        <th class="count">Bytes</th>
        <th class="id">Event</th>
      </tr>
    </thead>
    <tbody>
      {rows.map(
        ({ eventId, bus, time, verdict, preview, bytes, damage, source, detailType, missingBus, sourceRecord }) => (
          <tr key={bus + eventId}>
            <td>
              <a class="entry" href={linkTo('event', { id: eventId, subscriber, ...placeOf(buses, bus, time) })}>
                <Time time={time} />
              </a>
            </td>
            {labelOf && <td>{labelOf(bus)}</td>}
            {subscriber && (
              <td>{verdict && <VerdictBadge verdict={verdict} kind={ownerKindOf(kindAt(buses, bus))} />}</td>
            )}
            <td class="whole">
              {(damage ?? source ?? detailType) && (
                <div class="row kind">
                  <DamageBadge damage={damage} />
                  {missingBus !== undefined && <Badge tone="warn">No such bus</Badge>}
                  <Preview text={kindOf({ source, detailType })} />
                </div>
              )}
              {sourceRecord && (
                <div class="row kind">
                  <Preview text={recordInWords(sourceRecord)} />
                </div>
              )}
              <Preview text={preview} />
            </td>
            <td class="count muted optional">{number(bytes)}</td>
            <td class="optional">
              <code class="muted" title={eventId}>
                …{eventId.slice(-12)}
              </code>
            </td>
          </tr>
        ),
      )}
    </tbody>
  </table>
)

const AS_THEY_ARRIVE = 'The newest, as they arrive.'

const OneBus = ({ found: { page }, query }: { found: Found; query: UrlParams }) =>
  page && (
    <footer>
      <span role="status">{query.live ? AS_THEY_ARRIVE : [page.summary, ...page.notes].join(' ')}</span>
      <Pager isFirst={query.before === undefined} older={page.older?.toString()} />
    </footer>
  )

/** Returns where a bus's search continues after the rows shown, or `undefined` if it found no more. */
const restOf = ({ bus, events, page }: Found, rows: readonly Row[]): { bus: string; before?: number } | undefined => {
  const shown = new Set(rows.filter((row) => row.bus === bus).map(({ place }) => place))
  const firstLeftOut = events.findIndex(({ place }) => !shown.has(place))
  if (firstLeftOut >= 0) return { bus, before: events[firstLeftOut - 1]?.place }
  return page?.older === undefined ? undefined : { bus, before: page.older }
}

/** The footer of a search of several buses. A cursor belongs to one bus, so each has its own link to more. */
const SeveralBuses = ({
  searched,
  rows,
  buses,
  labelOf,
  query,
}: Required<Omit<TableProps, 'subscriber'>> & Searched) => {
  const withMore = searched.flatMap((found) => restOf(found, rows) ?? [])
  const events = searched.reduce((sum, { page }) => sum + (page?.events ?? 0), 0)
  const { length } = searched
  const places = hasOnlyBuses(buses) ? `${number(length)} ${length === 1 ? 'bus' : 'buses'}` : counted(length, 'place')
  const summary =
    withMore.length > 0
      ? `Showing the newest ${rows.length} found on ${places}.`
      : `Found ${rows.length || 'none'} among ${counted(events, 'event')} of ${places}.`
  return (
    <footer>
      <div role="status">
        {query.live ? AS_THEY_ARRIVE : summary}
        {searched.flatMap(({ bus, page }) => page?.notes.map((note) => <p>{`${labelOf(bus)}: ${note}`}</p>) ?? [])}
      </div>
      <nav class="row" aria-label="Pages">
        {withMore.map(({ bus, before }) => (
          <a class="button" href={linkTo('events', { ...query, bus, before: before?.toString(), live: '' })}>
            More on {labelOf(bus)}
          </a>
        ))}
      </nav>
    </footer>
  )
}

interface Searched {
  readonly searched: readonly Found[]
  readonly query: UrlParams
}

const Nothing = ({ place, isPublishedTo, query }: { place: string; isPublishedTo: boolean; query: UrlParams }) => {
  const { bus, subscriber, contains, where, since, until, verdict, live, before } = query
  if (before !== undefined && bus !== undefined) return <Empty title="No older events" />
  if (live) return <Empty title="Waiting for events">They appear here as they are published.</Empty>
  return (contains ?? where ?? since ?? until ?? verdict) ? (
    <Empty title={`No event of ${place} fits`}>
      Widen the search, or <a href={linkTo('events', { bus, subscriber })}>clear it</a>.
      {where && [
        ' A pattern is for the whole data, so the fields of a PutEvents event are under ',
        <code>detail</code>,
        '.',
      ]}
    </Empty>
  ) : (
    <Empty title="No retained events">
      {isPublishedTo && ['Publish some with ', <code>ledgerbus publish BUS FILE</code>]}
    </Empty>
  )
}

interface ResultsProps {
  /** With none, it searches all of `buses`. */
  readonly bus?: string
  readonly buses: readonly Name[]
  readonly query: UrlParams
  /** Shown in place of the usual advice if nothing is found. */
  readonly ifNone?: ComponentChildren
}

export const Results = ({ bus, buses, query, ifNone }: ResultsProps) => {
  const { contains, where, since, until, subscriber, verdict, before } = query
  const paging = before === undefined || bus === undefined ? {} : { before: Number(before) }
  const asked = useSearch(
    bus === undefined ? buses.map(({ reference }) => reference) : [bus],
    { contains, where, since, until, subscriber, verdict: verdict?.split(',') as Verdict[] | undefined, ...paging },
    query.live !== undefined,
  )
  const labelOf = labelAmong(buses)
  return (
    <QueryResult asked={asked} doing="Searching">
      {(searched) => {
        const rows = newestOf(searched)
        return (
          <>
            <DamageNotices damage={searched.flatMap(({ page }) => page?.damage ?? [])} />
            <section class="card" aria-label="Events found">
              {rows.length > 0 ? (
                <Table
                  rows={rows}
                  buses={buses}
                  subscriber={subscriber}
                  labelOf={bus === undefined ? labelOf : undefined}
                />
              ) : (
                (ifNone ?? (
                  <Nothing
                    isPublishedTo={isBus(kindAt(buses, bus))}
                    place={bus === undefined ? 'any bus' : labelOf(bus)}
                    query={{ ...query, bus }}
                  />
                ))
              )}
              {bus === undefined
                ? searched.length === buses.length &&
                  searched.at(-1)?.page && <SeveralBuses {...{ searched, rows, buses, labelOf, query }} />
                : searched[0] && <OneBus found={searched[0]} query={query} />}
            </section>
          </>
        )
      }}
    </QueryResult>
  )
}
