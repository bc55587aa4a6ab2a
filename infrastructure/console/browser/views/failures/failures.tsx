import { useState } from 'preact/hooks'
import type { RedriveRequest } from '../../../../../projections/investigations/redrive.js'
import type { FailureGroup } from '../../../../../projections/investigations/survey/failures.js'
import { VerdictBadge } from '../../parts/badge.js'
import { Text } from '../../parts/code.js'
import { PeriodFields, QueryForm, ResourceChoice } from '../../parts/fields.js'
import { Heading, Time } from '../../parts/layout.js'
import { Answered, Empty } from '../../parts/states.js'
import { go, linkTo, linkWith, type Query } from '../../route.js'
import { useAnswer } from '../../server/use-answer.js'
import { counted, number } from '../../words.js'
import { RedriveDialog, redriveWords } from './redrive.js'

const Group = ({ group, onRedrive }: { group: FailureGroup; onRedrive: () => void }) => {
  const { subscriber, reference, busArn, verdict, code, count, isPartial, firstAt, lastAt, example } = group
  return (
    <li>
      <div class="amount">
        <b>
          {number(count)}
          {isPartial && '+'}
        </b>
        <VerdictBadge verdict={verdict} />
      </div>
      <div class="stack">
        <h2>
          {code ? <code>{code}</code> : 'No error'} <span class="muted">for</span>{' '}
          <a href={linkTo('resource', { name: reference, kind: 'subscriber', at: firstAt })}>{subscriber}</a>
        </h2>
        {example && (
          <p>
            <Text text={example.reason} />
          </p>
        )}
        <p class="row muted">
          <span>
            <Time time={firstAt} />
            {lastAt !== firstAt && [' to ', <Time time={lastAt} />]}
          </span>
          {example && (
            <a class="entry" href={linkTo('event', { id: example.eventId, subscriber: reference })}>
              Latest event
            </a>
          )}
          <a href={linkTo('events', { bus: busArn, subscriber: reference, verdict })}>All {verdict}</a>
          <a href={linkTo('what-if', { subscriber: reference })}>Try a fix</a>
        </p>
      </div>
      {verdict !== 'retrying' && (
        <button type="button" onClick={onRedrive}>
          {redriveWords()}
        </button>
      )}
    </li>
  )
}

export const FailuresView = ({ query }: { query: Query }) => {
  const { subscriber, since, until } = query
  const asked = useAnswer('failures', { subscriber, since, until }, { isLive: true })
  const [redriving, setRedriving] = useState<RedriveRequest>()
  const redrive = ({ subscriberArn, verdict, code, firstAt, lastAt }: FailureGroup) =>
    verdict !== 'retrying' &&
    setRedriving({ subscriber: subscriberArn, ends: [verdict], codes: code && [code], since: firstAt, until: lastAt })
  return (
    <>
      <Heading title="Failures" below="Retained events that ended undelivered or are being retried, by cause." />
      <QueryForm>
        <ResourceChoice
          label="Subscriber"
          among={{ kinds: ['subscriber'] }}
          value={subscriber}
          none="All"
          onChoose={(chosen) => go(linkWith({ subscriber: chosen }))}
        />
        <PeriodFields query={query} />
        <button>Apply</button>
      </QueryForm>
      <Answered asked={asked} doing="Counting">
        {({ groups, moreGroups }) => (
          <section class="card" aria-label="Causes">
            {groups.length === 0 ? (
              <Empty title={since || until ? 'No failures in this period' : 'No failures'}>
                An event leaves this list once it is redriven. One that a filter missed is under{' '}
                <a href={linkTo('events')}>Events</a>.
              </Empty>
            ) : (
              <ul class="causes">
                {groups.map((group) => (
                  <Group
                    key={group.subscriberArn + group.verdict + group.code}
                    group={group}
                    onRedrive={() => redrive(group)}
                  />
                ))}
              </ul>
            )}
            {moreGroups > 0 && (
              <footer>{counted(moreGroups, 'smaller cause')}. Choose a subscriber to see its own.</footer>
            )}
          </section>
        )}
      </Answered>
      {redriving && <RedriveDialog request={redriving} onClose={() => setRedriving(undefined)} />}
    </>
  )
}
