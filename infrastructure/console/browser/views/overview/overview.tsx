import type { Overview } from '../../../../../projections/queries/overview/overview.js'
import { oneOf } from '../../kinds.js'
import { Heading, Live, Stat } from '../../parts/layout.js'
import { QueryResult, Empty, Notes } from '../../parts/notices.js'
import { linkTo, type UrlParams } from '../../route.js'
import { mayWrite } from '../../server/session.js'
import { number } from '../../words.js'
import { ArchivesAndReplays, Buses, OtherResources, Subscribers, useOverview } from './tables.js'

const Totals = ({ overview: { kinds, healths, backlog, retrying, undelivered, total } }: { overview: Overview }) => {
  const { healthy = 0, paused = 0, ...troubled } = healths
  const inTrouble = Object.values(troubled).reduce((sum, count) => sum + count, 0)
  return (
    <dl class="stats">
      <Stat label="Need attention" value={inTrouble} tone="bad">
        {number(healthy)} healthy, {number(paused)} {oneOf(kinds, 'off')}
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

export const OverviewView = ({ query }: { query: UrlParams }) => {
  const asked = useOverview(query)
  return (
    <>
      <Heading title="Overview" beside={asked.answer && !asked.error && <Live />} />
      <QueryResult asked={asked}>
        {(overview) =>
          overview.buses.length + overview.kinds.length + overview.archivesAndReplays.length === 0 ? (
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
              <Subscribers overview={overview} query={query} />
              <Buses overview={overview} />
              <ArchivesAndReplays overview={overview} />
            </>
          )
        }
      </QueryResult>
      {asked.answer && <OtherResources key={asked.answer.subscribers.length} />}
    </>
  )
}
