import { useState } from 'preact/hooks'
import { callerName } from '../../../../../projections/queries/context/callers.js'
import type {
  ExplainedRecord,
  Explanation,
  SubscriberOutcome,
} from '../../../../../projections/queries/explain/answer.js'
import type { Watch } from '../../../../queries/sources.js'
import { isBus, labelOf, ownerKindOf } from '../../kinds.js'
import { VerdictBadge } from '../../parts/badge.js'
import { Code, Payload, Text } from '../../parts/code.js'
import { Copy } from '../../parts/copy.js'
import { NameFilter } from '../../parts/fields.js'
import { QueryResult, DamageNotices, Empty, Notes } from '../../parts/notices.js'
import { Card, Facts, Heading, Time } from '../../parts/layout.js'
import { linkTo, linkWith, type UrlParams } from '../../route.js'
import { ask, Refused } from '../../server/api.js'
import { useLoaded, useQuery, useQueryRows } from '../../server/use-query.js'
import { capitalized, counted, escapeLines, number } from '../../words.js'
import { Results } from '../events/results.js'
import { useBuses } from '../events/search.js'
import { Journey, outcomeName } from './journey.js'
import { EraseButton } from '../events/erase.js'

const LISTED_AT_ONCE = 30

/** Lists each time that a pipe read the record, if it came back. */
const Reads = ({ record: { reads, readsLeftOut }, eventId }: { record: ExplainedRecord; eventId: string }) =>
  reads.length + readsLeftOut > 1 && (
    <Card title={`Read ${number(reads.length + readsLeftOut)} times`}>
      <nav class="fates" aria-label="Reads">
        {reads.map((read) => (
          <a
            key={read.eventId}
            class="entry"
            href={linkTo('event', { id: read.eventId })}
            aria-current={read.eventId === eventId}
          >
            <Time time={read.time} />
            <VerdictBadge verdict={read.verdict} kind="pipe" />
          </a>
        ))}
      </nav>
      {readsLeftOut > 0 && <footer>{number(readsLeftOut)} of them are left out.</footer>}
    </Card>
  )

const EventCard = ({ explanation: { event, record } }: { explanation: Explanation }) => {
  const { data, metadata, systemMetadata, busArn, bus, time, caller, sequenceNumber, forwarded, replayed } = event
  // Only a subscriber can test or be sent an event's metadata.
  const hasMetadata = event.busKind === 'bus'
  return (
    <Card
      title={
        event.lacksDetail
          ? 'What is known of the event'
          : `The ${record ? 'record' : 'event'}, as ${event.busKind === 'classic-bus' ? 'rules' : 'filters'} see it`
      }
      tools={
        <>
          <EraseButton request={{ bus: busArn, ids: [event.id] }} isOffered={!event.erased} />
          <Copy label="Copy data" text={() => ('text' in data ? data.text : data.base64)} />
        </>
      }
    >
      <div class="columns padded">
        <div class="stack">
          {hasMetadata && <h3>Data</h3>}
          <Payload payload={data} />
        </div>
        <div class="stack">
          <Facts
            facts={{
              'Sent to': event.missingBus && <Text text={`${event.missingBus}, which did not exist`} />,
              [event.missingBus ? 'Recorded on' : isBus(event.busKind) ? 'Bus' : capitalized(labelOf(event.busKind))]: (
                <a href={linkTo('events', { bus: busArn })}>{bus}</a>
              ),
              Source: record && <code>{escapeLines(record.sourceArn)}</code>,
              'Id of this read': record && <code>{event.id}</code>,
              [record ? 'Read' : 'Published']: <Time time={time} />,
              By: caller && `${callerName(caller)}, of account ${caller.account}`,
              'Forwarded from': forwarded && (
                <a href={linkTo('event', { id: forwarded.eventId, subscriber: forwarded.subscriberArn })}>
                  {forwarded.eventId}
                </a>
              ),
              'Replayed by': replayed && (
                <a href={linkTo('resource', { name: replayed.replay, kind: 'replay' })}>{replayed.replay}</a>
              ),
              Original: replayed && <a href={linkTo('event', { id: replayed.eventId })}>{replayed.eventId}</a>,
              'Sequence number': sequenceNumber && !record ? <code>{sequenceNumber}</code> : undefined,
            }}
          />
          {metadata && Object.keys(metadata).length > 0 && (
            <>
              <h3>Metadata</h3>
              <Code text={JSON.stringify(metadata)} />
            </>
          )}
          {hasMetadata && [<h3>System metadata</h3>, <Code text={JSON.stringify(systemMetadata)} />]}
        </div>
      </div>
    </Card>
  )
}

/** The targets of a rule on AWS have no reference of their own. */
const keyOf = ({ reference, targetId }: SubscriberOutcome): string => `${reference} ${targetId}`

interface OutcomesProps {
  readonly outcomes: readonly SubscriberOutcome[]
  readonly chosen: SubscriberOutcome
  readonly contains?: string
}

const Outcomes = ({ outcomes, chosen, contains = '' }: OutcomesProps) => {
  const [listed, setListed] = useState(LISTED_AT_ONCE)
  const { kind } = chosen
  const counts = new Map<string, number>()
  for (const { arn } of outcomes) counts.set(arn, (counts.get(arn) ?? 0) + 1)
  const wanted = outcomes.filter((outcome) => outcomeName(outcome).toLowerCase().includes(contains.toLowerCase()))
  return (
    <Card
      title={counted(counts.size, kind)}
      tools={(outcomes.length > LISTED_AT_ONCE || contains) && <NameFilter what={`${kind}s`} contains={contains} />}
    >
      <nav class="fates" aria-label={capitalized(`${kind}s`)}>
        {wanted.slice(0, listed).map((outcome) => (
          <a
            key={keyOf(outcome)}
            class="entry"
            href={linkWith({ subscriber: outcome.reference, target: outcome.imported && outcome.targetId })}
            aria-current={outcome === chosen}
          >
            <span>{escapeLines(counts.get(outcome.arn) === 1 ? outcome.name : outcomeName(outcome))}</span>
            <VerdictBadge verdict={outcome.verdict} kind={kind} />
          </a>
        ))}
        {wanted.length === 0 && <Empty title={`No ${kind} has that in its name`} />}
        {wanted.length > listed && (
          <button type="button" class="more" onClick={() => setListed(listed * 10)}>
            … {number(wanted.length - listed)} more
          </button>
        )}
      </nav>
    </Card>
  )
}

/** Finds the outcome that the URL asks for. Only the server can resolve a short name, a rule's name or an id. */
const useNamed = ({ event, subscribers }: Explanation, { subscriber: given, target }: UrlParams) => {
  const find = (wanted: string | undefined) =>
    subscribers.find(({ reference, targetId }) => reference === wanted && targetId === (target ?? targetId))
  const listed = find(given)
  const { answer, isLoading } = useLoaded([event.id, given, !listed], async ({ signal }: Watch) =>
    listed || !given ? [] : (await ask('explain', { event: event.id, subscriber: given }, { signal })).subscribers,
  )
  const [resolved] = (!isLoading && answer) || []
  const named = listed ?? find(resolved?.reference)
  return { named, isUnknown: given !== undefined && !named && !isLoading, whyNot: resolved?.reason }
}

const Explained = ({ explanation, query }: { explanation: Explanation; query: UrlParams }) => {
  const { subscriber, contains } = query
  const { summary, notes, event, record, subscribers } = explanation
  const { named, isUnknown, whyNot = '' } = useNamed(explanation, query)
  // The order follows the verdicts, and the page must not turn to another subscriber when one changes.
  const [first] = useState(subscribers.map(keyOf)[0])
  const chosen = named ?? subscribers.find((each) => keyOf(each) === first) ?? subscribers[0]
  const kind = ownerKindOf(event.busKind)
  const { id } = record ?? event
  const unknown = `This event has no journey to ${subscriber} on ${event.bus}. ${whyNot}`
  return (
    <>
      <Heading
        above={record ? 'Record' : 'Event'}
        title={escapeLines(id)}
        below={escapeLines(summary.replace(`${summary.split(' ')[0]} ${id}`, 'It'))}
      />
      <DamageNotices damage={explanation.damage} />
      <Notes notes={isUnknown ? [...notes, unknown] : notes} />
      {chosen ? (
        <div class={subscribers.length > 1 ? 'columns list-first' : ''}>
          {subscribers.length > 1 && <Outcomes outcomes={subscribers} chosen={chosen} contains={contains} />}
          <Journey key={keyOf(chosen)} outcome={chosen} explanation={explanation} />
        </div>
      ) : (
        <div class="card">
          <Empty title={`It had no ${kind} to go to`} />
        </div>
      )}
      {record && <Reads record={record} eventId={event.id} />}
      <EventCard explanation={explanation} />
    </>
  )
}

/** Shows an event that only an archive still holds. Its journeys aged out with the bus's copy. */
const Archived = ({ id, archive, archivedAt }: { id: string; archive: string; archivedAt?: string }) => (
  <>
    <Heading above="Archived event" title={escapeLines(id)} below="Its bus no longer keeps it, or what became of it." />
    <QueryResult asked={useQueryRows('events', { bus: archive, contains: id, since: archivedAt, until: archivedAt })}>
      {(rows) => {
        const event = rows.flatMap((row) => ('eventId' in row ? row : [])).find(({ eventId }) => eventId === id)
        return (
          <Card
            title="The event"
            tools={<a href={linkTo('resource', { name: archive, kind: 'archive' })}>Its archive</a>}
          >
            <div class="padded">
              {event ? <Payload payload={event.data} /> : <Empty title="The archive no longer keeps it either" />}
            </div>
          </Card>
        )
      }}
    </QueryResult>
  </>
)

/** An order's own id may well look like an event's, so an id that no event has is searched for as text. */
const TextSearchFallback = ({ text, whyNot }: { text: string; whyNot: string }) => {
  const nothing = <Empty title="No event contains it">{escapeLines(whyNot)}</Empty>
  return (
    <>
      <Heading above="Events that contain" title={escapeLines(text)} />
      <QueryResult asked={useBuses()}>
        {(buses) => <Results buses={buses} query={{ contains: text }} ifNone={nothing} />}
      </QueryResult>
    </>
  )
}

export const EventView = ({ query }: { query: UrlParams }) => {
  const { id = '', bus, archive, archivedAt } = query
  const asked = useQuery('explain', { event: id, bus }, { isLive: true })
  const { answer, error } = asked
  if (!answer && error instanceof Refused && error.code === 'ResourceNotFound')
    return archive ? (
      <Archived {...{ id, archive, archivedAt }} />
    ) : (
      <TextSearchFallback text={id} whyNot={error.message} />
    )
  return (
    <QueryResult asked={asked}>{(explanation) => <Explained explanation={explanation} query={query} />}</QueryResult>
  )
}
