import { useLayoutEffect, useRef } from 'preact/hooks'
import type { Overview } from '../../../../../projections/queries/overview/overview.js'
import { Card, Heading, Live, Stat } from '../../parts/layout.js'
import { QueryResult, Empty, Notes } from '../../parts/notices.js'
import { goInPlace, linkTo, linkWith, type UrlParams } from '../../route.js'
import { mayWrite } from '../../server/session.js'
import { useQuery } from '../../server/use-query.js'
import { number } from '../../words.js'
import { Buses, OtherResources, Subscribers } from './tables.js'

const Totals = ({ overview: { healths, backlog, retrying, undelivered, total } }: { overview: Overview }) => {
  const { healthy = 0, paused = 0, ...troubled } = healths
  const inTrouble = Object.values(troubled).reduce((sum, count) => sum + count, 0)
  return (
    <dl class="stats">
      <Stat label="Need attention" value={inTrouble} tone="bad">
        {number(healthy)} healthy, {number(paused)} paused
      </Stat>
      <Stat label="Backlog" value={backlog}>
        {number(retrying)} retrying
      </Stat>
      <Stat label="Undelivered" value={undelivered} tone="bad">
        {undelivered > 0 ? <a href={linkTo('failures')}>see failures</a> : 'nothing to redrive'}
      </Stat>
      <Stat label="Delivered in all" value={total.delivered}>
        of {number(total.matched)} matched, {number(total.lost)} ended badly
      </Stat>
    </dl>
  )
}

const NameFilter = ({ contains = '' }: { contains?: string }) => {
  const input = useRef<HTMLInputElement>(null)
  // The field follows the URL, except while someone types, when the URL follows the field.
  useLayoutEffect(() => {
    if (document.activeElement !== input.current) input.current!.value = contains
  }, [contains])
  return (
    <input
      ref={input}
      type="search"
      aria-label="Filter subscribers by name"
      placeholder="Filter by name"
      onInput={(event) => goInPlace(linkWith({ contains: event.currentTarget.value }))}
    />
  )
}

export const OverviewView = ({ query: { contains } }: { query: UrlParams }) => {
  const asked = useQuery('overview', { contains }, { isLive: true })
  return (
    <>
      <Heading title="Overview" beside={asked.answer && !asked.error && <Live />} />
      <QueryResult asked={asked}>
        {(overview) =>
          overview.buses.length === 0 ? (
            <div class="card">
              <Empty title="No bus runs here">
                {mayWrite() && (
                  <>
                    Make one, with a subscriber: <code>ledgerbus subscribe orders https://example.com/hook</code>
                  </>
                )}
              </Empty>
            </div>
          ) : (
            <>
              <Notes notes={overview.notices} />
              <Totals overview={overview} />
              <Card title="Subscribers" tools={<NameFilter contains={contains} />}>
                <Subscribers overview={overview} contains={contains} />
              </Card>
              <Buses overview={overview} />
            </>
          )
        }
      </QueryResult>
      {asked.answer && <OtherResources key={asked.answer.subscribers.length} />}
    </>
  )
}
