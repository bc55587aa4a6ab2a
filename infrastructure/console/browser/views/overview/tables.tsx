import type { Overview } from '../../../../../projections/queries/overview/overview.js'
import { Badge, HealthBadge } from '../../parts/badge.js'
import { Card, Time } from '../../parts/layout.js'
import { Sparkline } from '../../parts/sparkline.js'
import { Empty } from '../../parts/notices.js'
import { linkTo } from '../../route.js'
import { useQueryRows } from '../../server/use-query.js'
import { counted, number, sentenceCase, escapeLines } from '../../words.js'

const OTHERS_MAX = 100

const Count = ({ label, count }: { label: string; count: number }) => (
  <td class={count ? 'count' : 'count muted'} data-label={label}>
    {number(count)}
  </td>
)

export const Subscribers = ({ overview, contains }: { overview: Overview; contains?: string }) => {
  const { subscribers, moreSubscribers } = overview
  if (subscribers.length === 0)
    return contains ? (
      <Empty title="No subscriber has that in its name" />
    ) : (
      <Empty title="No subscribers yet">
        Add one with <code>ledgerbus subscribe BUS URL</code>
      </Empty>
    )
  return (
    <>
      <table>
        <thead>
          <tr>
            <th class="status">Status</th>
            <th>Subscriber</th>
            <th class="trend">Last hour</th>
            <th class="count">Backlog</th>
            <th class="count">Undelivered</th>
            <th class="count">Delivered in all</th>
            <th class="count">Failed attempts in all</th>
          </tr>
        </thead>
        <tbody>
          {subscribers.map(({ arn, name, reference, health, troubles, backlog, undelivered, total, recent }) => (
            <tr key={arn}>
              <td>
                <HealthBadge health={health} />
              </td>
              <td class="main">
                <a class="entry" href={linkTo('resource', { name: reference, kind: 'subscriber' })}>
                  {name}
                </a>
                {troubles.map(({ message }) => (
                  <p class="muted">{escapeLines(message)}</p>
                ))}
              </td>
              <td class="optional">
                <Sparkline flows={recent} />
              </td>
              <Count label="Backlog" count={backlog} />
              <Count label="Undelivered" count={undelivered} />
              <Count label="Delivered in all" count={total.delivered} />
              <Count label="Failed attempts in all" count={total.failedAttempts} />
            </tr>
          ))}
        </tbody>
      </table>
      {moreSubscribers > 0 && (
        <footer>{counted(moreSubscribers, 'more subscriber')}, none worse off. Filter by name to see them.</footer>
      )}
    </>
  )
}

export const Buses = ({ overview: { buses, moreBuses } }: { overview: Overview }) => (
  <Card title="Buses">
    <table>
      <thead>
        <tr>
          <th class="status">Status</th>
          <th>Bus</th>
          <th class="when">Last published</th>
          <th class="count">Backlog</th>
          <th class="count">Subscribers</th>
          <th class="count">Events</th>
        </tr>
      </thead>
      <tbody>
        {buses.map(
          ({ arn, name, reference, region, state, health, subscribers, backlog, lastPublishedAt, foreign }) => (
            <tr key={arn}>
              <td>
                {state === 'ACTIVE' ? (
                  <HealthBadge health={health} />
                ) : (
                  <Badge tone="warn">{sentenceCase(state)}</Badge>
                )}
              </td>
              <td class="main">
                <a class="entry" href={linkTo('resource', { name: reference, kind: 'bus' })}>
                  {name}
                </a>{' '}
                <span class="muted">{region}</span>
              </td>
              <td class="optional">
                {lastPublishedAt ? (
                  <Time time={lastPublishedAt} />
                ) : (
                  <span class="muted">{foreign ? "Another account's bus" : 'Never'}</span>
                )}
              </td>
              <Count label="Backlog" count={backlog} />
              <Count label="Subscribers" count={subscribers} />
              <td class="count">
                <a href={linkTo('events', { bus: reference })} aria-label={`Search the events of ${name}`}>
                  Search
                </a>
              </td>
            </tr>
          ),
        )}
      </tbody>
    </table>
    {moreBuses > 0 && <footer>{number(moreBuses)} more, none worse off.</footer>}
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
                {sentenceCase(kind)}
                {imported && ', imported from AWS'}
                {deletedAt && ', deleted'}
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
