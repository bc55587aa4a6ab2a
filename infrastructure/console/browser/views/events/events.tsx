import type { Verdict } from '../../../../../projections/investigations/explain/verdicts.js'
import type { Name } from '../../../../../projections/investigations/survey/names.js'
import { VERDICT_TONES, VerdictBadge } from '../../parts/badge.js'
import { Preview } from '../../parts/code.js'
import { Choice, Field, Pager, PeriodFields, QueryForm, ResourceChoice } from '../../parts/fields.js'
import { Heading, Live, Time } from '../../parts/layout.js'
import { Answered, Empty } from '../../parts/states.js'
import { go, linkTo, linkWith, type Query } from '../../route.js'
import { useRows } from '../../server/use-answer.js'
import { number, sentenceCase } from '../../words.js'
import { useSearch, type Found } from './search.js'

const Table = ({ found, query }: { found: Found; query: Query }) => (
  <table>
    <thead>
      <tr>
        <th class="when">Published</th>
        {query.subscriber && <th class="status">Verdict</th>}
        <th>Data</th>
        <th class="count">Bytes</th>
        <th class="id">Event</th>
      </tr>
    </thead>
    <tbody>
      {found.events.map(({ eventId, time, verdict, preview, bytes }) => (
        <tr key={eventId}>
          <td>
            <a class="entry" href={linkTo('event', { id: eventId, subscriber: query.subscriber })}>
              <Time time={time} />
            </a>
          </td>
          {query.subscriber && <td>{verdict && <VerdictBadge verdict={verdict} />}</td>}
          <td class="whole">
            <Preview text={preview} />
          </td>
          <td class="count muted optional">{number(bytes)}</td>
          <td class="optional">
            <code class="muted" title={eventId}>
              …{eventId.slice(-12)}
            </code>
          </td>
        </tr>
      ))}
    </tbody>
  </table>
)

const Results = ({ bus, query, isLive }: { bus: string; query: Query; isLive: boolean }) => {
  const { contains, where, since, until, subscriber, verdict, before } = query
  const verdicts = verdict?.split(',') as Verdict[] | undefined
  const paging = before === undefined ? {} : { before: Number(before) }
  const asked = useSearch({ bus, contains, where, since, until, subscriber, verdict: verdicts, ...paging }, isLive)
  const isNarrowed = contains ?? where ?? since ?? until ?? verdict
  return (
    <Answered asked={asked} doing="Searching">
      {(found) => (
        <section class="card" aria-label="Events found">
          {found.events.length > 0 ? (
            <Table found={found} query={query} />
          ) : isLive ? (
            <Empty title="Waiting for events">They appear here as they are published.</Empty>
          ) : isNarrowed ? (
            <Empty title={`No event of ${bus} fits`}>
              Widen the search, or <a href={linkTo('events', { bus, subscriber })}>clear it</a>. A pattern is for the
              whole data, so the fields of a PutEvents event are under <code>detail</code>.
            </Empty>
          ) : (
            <Empty title="No retained events">
              Publish some with <code>ledgerbus publish BUS FILE</code>
            </Empty>
          )}
          {found.page && (
            <footer>
              <span role="status">
                {isLive ? 'The newest, as they arrive.' : [found.page.summary, ...found.page.notes].join(' ')}
              </span>
              <Pager isFirst={before === undefined} older={found.page.older?.toString()} />
            </footer>
          )}
        </section>
      )}
    </Answered>
  )
}

const Search = ({ buses, query }: { buses: readonly Name[]; query: Query }) => {
  const given = query.bus ?? buses[0]?.reference
  const bus = buses.find(({ arn }) => arn === given)?.reference ?? given
  if (bus === undefined)
    return (
      <div class="card">
        <Empty title="There is no bus to search" />
      </div>
    )
  const choose = (changes: Query) => go(linkWith({ bus, before: '', ...changes }))
  return (
    <>
      <QueryForm implies={{ bus, before: '' }}>
        <Choice
          label="Bus"
          value={bus}
          options={buses.map(({ reference }) => [reference, reference])}
          onChoose={(chosen) => choose({ bus: chosen, subscriber: '', verdict: '' })}
        />
        <ResourceChoice
          label="Subscriber"
          among={{ bus }}
          value={query.subscriber}
          none="None"
          onChoose={(subscriber) => choose({ subscriber, verdict: subscriber && query.verdict })}
        />
        <Choice
          label="Verdict"
          value={query.verdict}
          options={Object.keys(VERDICT_TONES).map((verdict) => [verdict, sentenceCase(verdict)])}
          none={query.subscriber ? 'Any' : 'Needs a subscriber'}
          isDisabled={!query.subscriber}
          onChoose={(verdict) => choose({ verdict })}
        />
        <PeriodFields query={query} />
        <hr />
        <Field label="Contains" name="contains" value={query.contains} placeholder="Text, such as an order number" />
        <Field
          label="Pattern"
          name="where"
          value={query.where}
          placeholder='{"total": [{"numeric": [">", 100]}]}'
          isWide
        />
        <button class="primary">Search</button>
      </QueryForm>
      <Results bus={bus} query={query} isLive={query.live !== undefined} />
    </>
  )
}

export const EventsView = ({ query }: { query: Query }) => {
  const buses = useRows('names', { kinds: ['bus'] })
  const toggle = () => go(linkWith(query.live ? { live: '' } : { live: 'true', before: '', until: '' }))
  return (
    <>
      <Heading title="Events" beside={query.live && <Live />}>
        <button type="button" aria-pressed={query.live !== undefined} onClick={toggle}>
          Live tail
        </button>
      </Heading>
      <Answered asked={buses}>{(all) => <Search buses={all} query={query} />}</Answered>
    </>
  )
}
