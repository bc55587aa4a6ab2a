import type { Name } from '../../../../../projections/queries/overview/names.js'
import { hasCapability } from '../../../../../projections/resources/kinds.js'
import { isBus, labelAmong, oneOf, ownerKindOf } from '../../kinds.js'
import { VERDICT_TONES, verdictInWords } from '../../parts/badge.js'
import { Choice, Field, PeriodFields, QueryForm, SubscriberChoice, typedIn } from '../../parts/fields.js'
import { Heading, Live } from '../../parts/layout.js'
import { QueryResult, Empty } from '../../parts/notices.js'
import { go, linkWith, type UrlParams } from '../../route.js'
import { Results } from './results.js'
import { useBuses } from './search.js'
import { EraseButton } from './erase.js'

const SEARCH_FORM = 'event-search'

const EXAMPLE_PATTERNS: Partial<Record<Name['kind'], string>> = {
  bus: '{"total": [{"numeric": [">", 100]}]}',
  pipe: '{"body": {"status": ["paid"]}}',
}

const Search = ({ buses, query }: { buses: readonly Name[]; query: UrlParams }) => {
  // Someone with an order number may not know its bus, so with none given it is all of them.
  const given = query.bus ?? (buses.length === 1 || query.subscriber ? buses[0]?.reference : undefined)
  const named =
    buses.find(({ reference }) => reference === given) ??
    buses.findLast(({ arn, permanentName }) => [arn, permanentName].includes(given ?? ''))
  const bus = named?.reference ?? given
  if (bus === undefined && buses.length === 0)
    return (
      <div class="card">
        <Empty title="There is no bus to search" />
      </div>
    )
  const kinds = (named ? [named] : buses).filter(({ kind }) => kind !== 'archive').map(({ kind }) => ownerKindOf(kind))
  // A pipe is the only subscriber to what it reads.
  const isOwnSubscriber = named !== undefined && hasCapability(named, 'subscription')
  const subscriber = isOwnSubscriber ? named.reference : query.subscriber
  // An archive only keeps events, so none has a verdict there.
  const hasVerdicts = named?.kind !== 'archive'
  const labelOf = labelAmong(buses)
  const choose = (changes: UrlParams) => go(linkWith({ bus, before: '', ...changes }))
  return (
    <>
      <QueryForm id={SEARCH_FORM} implies={{ before: '' }}>
        <Choice
          label={buses.every(({ kind }) => isBus(kind)) ? 'Bus' : 'Search in'}
          value={bus}
          options={buses.map(({ reference }) => [reference, labelOf(reference)])}
          none={buses.length > 1 ? (buses.every(({ kind }) => isBus(kind)) ? 'All buses' : 'Everything') : undefined}
          onChoose={(chosen, typed) => choose({ ...typed, bus: chosen, subscriber: '', verdict: '' })}
        />
        {hasVerdicts && !isOwnSubscriber && (
          <SubscriberChoice
            bus={bus}
            likelyKinds={kinds}
            value={subscriber}
            none={bus === undefined ? 'Needs a bus' : 'None'}
            isDisabled={bus === undefined}
            onChoose={(chosen, typed) => choose({ ...typed, subscriber: chosen, verdict: chosen && query.verdict })}
          />
        )}
        {hasVerdicts && (
          <Choice
            label="Verdict"
            value={query.verdict}
            options={Object.keys(VERDICT_TONES).map((verdict) => [verdict, verdictInWords(verdict, kinds[0])])}
            none={subscriber ? 'Any' : `Needs a ${oneOf(kinds)}`}
            isDisabled={!subscriber}
            onChoose={(verdict, typed) => choose({ ...typed, verdict })}
          />
        )}
        <PeriodFields query={query} />
        <hr />
        <Field label="Contains" name="contains" value={query.contains} placeholder="Text, such as an order number" />
        <Field
          label="Pattern"
          name="where"
          value={query.where}
          placeholder={EXAMPLE_PATTERNS[named?.kind ?? 'bus'] ?? '{"detail": {"status": ["paid"]}}'}
          isWide
        />
        <button class="primary">Search</button>
      </QueryForm>
      {/* An erasure takes a text or a pattern alone, so it is offered only where the search shows what it would choose. */}
      {bus !== undefined && !query.contains !== !query.where && !query.since && !query.until && !query.verdict && (
        <div class="row">
          <EraseButton request={{ bus, contains: query.contains, where: query.where }} />
        </div>
      )}
      <Results key={bus} bus={bus} buses={buses} query={{ ...query, subscriber }} />
    </>
  )
}

export const EventsView = ({ query }: { query: UrlParams }) => {
  const buses = useBuses()
  const toggle = (typed: UrlParams) =>
    go(linkWith({ ...typed, ...(query.live ? { live: '' } : { live: 'true', before: '', until: '' }) }))
  return (
    <>
      <Heading title="Events" beside={query.live && <Live />}>
        <button
          type="button"
          aria-pressed={query.live !== undefined}
          form={SEARCH_FORM}
          onClick={({ currentTarget }) => toggle(typedIn(currentTarget.form))}
        >
          Live tail
        </button>
      </Heading>
      <QueryResult asked={buses}>{(all) => <Search buses={all} query={query} />}</QueryResult>
    </>
  )
}
