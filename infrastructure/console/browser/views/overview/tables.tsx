import type { ComponentChildren } from 'preact'
import type { Flow } from '../../../../../projections/queries/overview/flow.js'
import type { Overview, SubscriberOverview } from '../../../../../projections/queries/overview/overview.js'
import type { Health } from '../../../../../projections/queries/overview/status.js'
import { allOf, labelOf, oneOf, ownerKindOf, type OwnerKind } from '../../kinds.js'
import { HealthBadge, StateBadge } from '../../parts/badge.js'
import { NameFilter } from '../../parts/fields.js'
import { Card, Time } from '../../parts/layout.js'
import { Sparkline } from '../../parts/sparkline.js'
import { Empty } from '../../parts/notices.js'
import { linkTo, linkWith, type UrlParams } from '../../route.js'
import { useQuery, useQueryRows } from '../../server/use-query.js'
import { capitalized, number, escapeLines } from '../../words.js'

const OTHERS_MAX = 100
/** Past this many rows, healthy ones wait to be asked for, so that hundreds of rules do not bury what follows. */
const ROWS_AT_FIRST = 15
/** The most that `overview` gives. */
const ROWS_MAX = 1000

/** A count is absent for a time at which it is not known. */
const Count = ({ label, count }: { label: string; count: number | undefined }) => (
  <td class={count ? 'count' : 'count muted'} data-label={label}>
    {count === undefined ? '–' : number(count)}
  </td>
)

export interface DeliveryRow {
  readonly reference: string
  readonly kind: OwnerKind
  readonly health?: Health
  readonly title: ComponentChildren
  readonly notes: readonly string[]
  readonly recent?: readonly Flow[]
  readonly backlog?: number
  readonly undelivered?: number
  readonly total?: Pick<Flow, 'delivered' | 'failedAttempts'>
}

/** A table of subscriptions, each with its status and its counts. `what` heads the column of names. */
export const DeliveryTable = ({ what, rows }: { what: string; rows: readonly DeliveryRow[] }) => {
  const [hasHealth, hasRecent] = [rows.some(({ health }) => health), rows.some(({ recent }) => recent)]
  return (
    <table>
      <thead>
        <tr>
          {hasHealth && <th class="status">Status</th>}
          <th>{capitalized(what)}</th>
          {hasRecent && <th class="trend">Last hour</th>}
          <th class="count">Backlog</th>
          <th class="count">Undelivered</th>
          <th class="count">Delivered in all</th>
          <th class="count">Failed attempts in all</th>
        </tr>
      </thead>
      <tbody>
        {rows.map(({ reference, kind, health, title, notes, recent, backlog, undelivered, total }) => (
          <tr key={reference}>
            {hasHealth && <td>{health && <HealthBadge health={health} kind={kind} />}</td>}
            <td class="main">
              {title}
              {notes.map((note) => (
                <p class="muted">{escapeLines(note)}</p>
              ))}
            </td>
            {recent && (
              <td class="optional">
                <Sparkline flows={recent} />
              </td>
            )}
            <Count label="Backlog" count={backlog} />
            <Count label="Undelivered" count={undelivered} />
            <Count label="Delivered in all" count={total?.delivered} />
            <Count label="Failed attempts in all" count={total?.failedAttempts} />
          </tr>
        ))}
      </tbody>
    </table>
  )
}

/** A target's row leads to its rule, whose page has the pattern and every target. */
const Title = ({ row, namesKind }: { row: SubscriberOverview; namesKind: boolean }) => {
  const { kind, name, reference, targetId, ruleReference = reference } = row
  return (
    <>
      <a class="entry" href={linkTo('resource', { name: ruleReference, kind })}>
        {targetId === undefined ? name : name.slice(0, -`/${targetId}`.length)}
      </a>
      {targetId !== undefined && [
        <span class="muted"> to </span>,
        <a href={linkTo('resource', { name: reference, kind: 'rule-target' })}>{targetId}</a>,
      ]}
      {namesKind && <span class="muted"> · {kind}</span>}
    </>
  )
}

const HOW_TO_ADD: Partial<Record<OwnerKind, string>> = {
  subscriber: 'ledgerbus subscribe BUS URL',
  rule: 'aws events put-rule',
}

/** Asks for the overview of everything, or of one bus. */
export const useOverview = ({ contains, all }: UrlParams, bus?: string) =>
  useQuery('overview', { bus, contains, limit: all ? ROWS_MAX : undefined }, { isLive: true })

export const Subscribers = ({ overview, query: { contains, all } }: { overview: Overview; query: UrlParams }) => {
  const { subscribers, moreSubscribers, buses } = overview
  const kinds = overview.kinds.length > 0 ? overview.kinds : buses.map(({ kind }) => ownerKindOf(kind))
  const shown = subscribers.filter(({ health }, index) => all ?? (health !== 'healthy' || index < ROWS_AT_FIRST))
  const more = moreSubscribers + subscribers.length - shown.length
  const rows = shown.map((row) => ({
    ...row,
    title: <Title row={row} namesKind={kinds.length > 1} />,
    notes: row.troubles.map(({ message }) => message),
  }))
  return (
    <Card title={capitalized(allOf(kinds))} tools={<NameFilter what={allOf(kinds)} contains={contains} />}>
      {rows.length > 0 ? (
        <DeliveryTable what={oneOf(kinds)} rows={rows} />
      ) : contains ? (
        <Empty title={`No ${oneOf(kinds)} has that in its name`} />
      ) : (
        <Empty title={`No ${allOf(kinds)} yet`}>
          Add one with <code>{HOW_TO_ADD[kinds[0] ?? 'subscriber']}</code>
        </Empty>
      )}
      {more > 0 && (
        <footer>
          {number(more)} more, none worse off.
          {all ? ' Filter by name to see them.' : <a href={linkWith({ all: 'true' })}>Show them</a>}
        </footer>
      )}
    </Card>
  )
}

export const Buses = ({ overview: { buses, moreBuses } }: { overview: Overview }) =>
  buses.length > 0 && (
    <Card title="Buses">
      <table>
        <thead>
          <tr>
            <th class="status">Status</th>
            <th>Bus</th>
            <th class="when">Last published</th>
            <th class="count">Backlog</th>
            <th class="count">{capitalized(allOf(buses.map(({ kind }) => ownerKindOf(kind))))}</th>
            <th class="count">Events</th>
          </tr>
        </thead>
        <tbody>
          {buses.map(({ kind, arn, name, reference, region, state, health, backlog, ...bus }) => (
            <tr key={arn}>
              <td>
                {state === 'ACTIVE' ? (
                  <HealthBadge health={health} kind={ownerKindOf(kind)} />
                ) : (
                  <StateBadge state={state} />
                )}
              </td>
              <td class="main">
                <a class="entry" href={linkTo('resource', { name: reference, kind })}>
                  {name}
                </a>{' '}
                <span class="muted">
                  {region}
                  {kind !== 'bus' && ` · ${labelOf(kind)}`}
                </span>
              </td>
              <td class="optional">
                {bus.lastPublishedAt ? (
                  <Time time={bus.lastPublishedAt} />
                ) : (
                  <span class="muted">{bus.foreign ? "Another account's bus" : 'Never'}</span>
                )}
              </td>
              <Count label="Backlog" count={backlog} />
              <Count label={capitalized(allOf([ownerKindOf(kind)]))} count={bus.rules ?? bus.subscribers} />
              <td class="count">
                <a href={linkTo('events', { bus: reference })} aria-label={`Search the events of ${name}`}>
                  Search
                </a>
              </td>
            </tr>
          ))}
        </tbody>
      </table>
      {moreBuses > 0 && <footer>{number(moreBuses)} more, none worse off.</footer>}
    </Card>
  )

export const ArchivesAndReplays = ({ overview }: { overview: Overview }) =>
  overview.archivesAndReplays.length > 0 && (
    <Card title="Archives and replays">
      <table>
        <thead>
          <tr>
            <th class="status">State</th>
            <th>Archive or replay</th>
            <th class="when">Created</th>
            <th class="count">Events</th>
          </tr>
        </thead>
        <tbody>
          {overview.archivesAndReplays.map(({ kind, name, arn, state, source, events, createdAt }) => (
            <tr key={arn}>
              <td>
                <StateBadge state={state} />
              </td>
              <td class="main">
                <a class="entry" href={linkTo('resource', { name: arn })}>
                  {name}
                </a>{' '}
                <span class="muted">
                  {labelOf(kind)} of {source}
                </span>
              </td>
              <td class="optional">
                <Time time={createdAt} />
              </td>
              <Count label="Events" count={events} />
            </tr>
          ))}
        </tbody>
      </table>
      {overview.moreArchivesAndReplays > 0 && (
        <footer>
          <span>
            <code>ledgerbus list</code> has {number(overview.moreArchivesAndReplays)} more.
          </span>
        </footer>
      )}
    </Card>
  )

export const OtherResources = () => {
  const { answer = [] } = useQueryRows('names', { besidesOverview: true, limit: OTHERS_MAX + 1 })
  return (
    answer.length > 0 && (
      <Card title="Other resources">
        <ul class="others">
          {answer.slice(0, OTHERS_MAX).map(({ kind, name, reference, imported, deletedAt }) => (
            <li>
              <a class="entry" href={linkTo('resource', { name: reference, kind })}>
                {name}
              </a>
              <span class="muted">
                {capitalized(labelOf(kind))}
                {imported && ', imported from AWS'}
                {deletedAt && (kind === 'rule-target' ? ', removed' : ', deleted')}
              </span>
            </li>
          ))}
        </ul>
        {answer.length > OTHERS_MAX && (
          <footer>
            These are the first {OTHERS_MAX}. <code>ledgerbus list</code> has them all.
          </footer>
        )}
      </Card>
    )
  )
}
