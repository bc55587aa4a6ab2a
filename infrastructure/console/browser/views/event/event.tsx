import { useState } from 'preact/hooks'
import { callerName } from '../../../../../projections/queries/context/callers.js'
import type { ExplainedEvent, Explanation } from '../../../../../projections/queries/explain/answer.js'
import { VerdictBadge } from '../../parts/badge.js'
import { Code, Payload } from '../../parts/code.js'
import { Copy } from '../../parts/copy.js'
import { QueryResult, DamageNotices, Empty, Notes } from '../../parts/notices.js'
import { Card, Facts, Heading, Time } from '../../parts/layout.js'
import { linkTo, linkWith, type UrlParams } from '../../route.js'
import { Refused } from '../../server/api.js'
import { useQuery } from '../../server/use-query.js'
import { counted, escapeLines } from '../../words.js'
import { Results } from '../events/results.js'
import { useBuses } from '../events/search.js'
import { Journey } from './journey.js'

const LISTED_AT_ONCE = 30

const EventCard = ({ event }: { event: ExplainedEvent }) => {
  const { data, metadata, systemMetadata, busArn, bus, time, caller, sequenceNumber, forwarded } = event
  return (
    <Card
      title="The event, as filters see it"
      tools={<Copy label="Copy data" text={() => ('text' in data ? data.text : data.base64)} />}
    >
      <div class="columns padded">
        <div class="stack">
          <h3>Data</h3>
          <Payload payload={data} />
        </div>
        <div class="stack">
          <Facts
            facts={{
              Bus: <a href={linkTo('events', { bus: busArn })}>{bus}</a>,
              Published: <Time time={time} />,
              By: caller && `${callerName(caller)}, of account ${caller.account}`,
              'Forwarded from': forwarded && (
                <a href={linkTo('event', { id: forwarded.eventId, subscriber: forwarded.subscriberArn })}>
                  {forwarded.eventId}
                </a>
              ),
              'Sequence number': <code>{sequenceNumber}</code>,
            }}
          />
          {metadata && Object.keys(metadata).length > 0 && (
            <>
              <h3>Metadata</h3>
              <Code text={JSON.stringify(metadata)} />
            </>
          )}
          <h3>System metadata</h3>
          <Code text={JSON.stringify(systemMetadata)} />
        </div>
      </div>
    </Card>
  )
}

const Explained = ({ explanation, subscriber }: { explanation: Explanation; subscriber?: string }) => {
  const { summary, notes, event, subscribers } = explanation
  const [listed, setListed] = useState(LISTED_AT_ONCE)
  const named = subscribers.find(({ reference, arn, name }) => [reference, arn, name].includes(subscriber ?? ''))
  // The order follows the verdicts, and the page must not turn to another subscriber when one changes.
  const [firstArn] = useState(subscribers[0]?.arn)
  const chosen = named ?? subscribers.find(({ arn }) => arn === firstArn) ?? subscribers[0]
  return (
    <>
      <Heading above="Event" title={event.id} below={summary.replace(`Event ${event.id}`, 'It')} />
      <DamageNotices damage={explanation.damage} />
      <Notes notes={subscriber && !named ? [...notes, `${subscriber} is not a subscriber of ${event.bus}.`] : notes} />
      {chosen ? (
        <div class={subscribers.length > 1 ? 'columns list-first' : ''}>
          {subscribers.length > 1 && (
            <Card title={counted(subscribers.length, 'subscriber')}>
              <nav class="fates" aria-label="Subscribers">
                {subscribers.slice(0, listed).map((outcome) => (
                  <a
                    key={outcome.arn}
                    class="entry"
                    href={linkWith({ subscriber: outcome.reference })}
                    aria-current={outcome === chosen}
                  >
                    <span>{outcome.name}</span>
                    <VerdictBadge verdict={outcome.verdict} />
                  </a>
                ))}
                {subscribers.length > listed && (
                  <button type="button" class="more" onClick={() => setListed(listed * 10)}>
                    … {counted(subscribers.length - listed, 'more subscriber')}
                  </button>
                )}
              </nav>
            </Card>
          )}
          <Journey key={chosen.arn} outcome={chosen} explanation={explanation} />
        </div>
      ) : (
        <div class="card">
          <Empty title="It had no subscriber to go to" />
        </div>
      )}
      <EventCard event={event} />
    </>
  )
}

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

export const EventView = ({ query: { id = '', subscriber } }: { query: UrlParams }) => {
  const asked = useQuery('explain', { event: id }, { isLive: true })
  const { answer, error } = asked
  if (!answer && error instanceof Refused && error.code === 'ResourceNotFound')
    return <TextSearchFallback text={id} whyNot={error.message} />
  return (
    <QueryResult asked={asked}>
      {(explanation) => <Explained explanation={explanation} subscriber={subscriber} />}
    </QueryResult>
  )
}
