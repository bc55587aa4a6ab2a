import { useState } from 'preact/hooks'
import type { FailureGroup } from '../../../../../projections/investigations/survey/failures.js'
import type { Choice } from '../../../../../projections/investigations/undelivered/choosing.js'
import { VerdictBadge } from '../../parts/badge.js'
import { Text } from '../../parts/code.js'
import { PeriodFields, QueryForm, ResourceChoice } from '../../parts/fields.js'
import { Heading, Time } from '../../parts/layout.js'
import { Answered, Empty } from '../../parts/states.js'
import { go, linkTo, linkWith, type Query } from '../../route.js'
import { mayWrite } from '../../server/session.js'
import { useAnswer } from '../../server/use-answer.js'
import { counted, number } from '../../words.js'
import { DismissDialog } from './dismiss.js'
import { RedriveDialog, redriveWords } from './redrive.js'

type Action = 'redrive' | 'dismiss'

const Group = ({ group, onChoose }: { group: FailureGroup; onChoose: (action: Action) => void }) => {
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
        <div class="row">
          <button type="button" onClick={() => onChoose('redrive')}>
            {redriveWords()}
          </button>
          {mayWrite() && (
            <button type="button" onClick={() => onChoose('dismiss')}>
              Dismiss…
            </button>
          )}
        </div>
      )}
    </li>
  )
}

export const FailuresView = ({ query }: { query: Query }) => {
  const { subscriber, since, until } = query
  const asked = useAnswer('failures', { subscriber, since, until }, { isLive: true })
  const [chosen, setChosen] = useState<{ action: Action; request: Choice }>()
  const choose = (action: Action, { subscriberArn, verdict, code, firstAt, lastAt }: FailureGroup) =>
    verdict !== 'retrying' &&
    setChosen({
      action,
      request: { subscriber: subscriberArn, ends: [verdict], codes: code && [code], since: firstAt, until: lastAt },
    })
  const Dialog = chosen?.action === 'dismiss' ? DismissDialog : RedriveDialog
  return (
    <>
      <Heading title="Failures" below="Events that ended undelivered or are being retried, by cause." />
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
                An event leaves this list once it is redriven or dismissed. One that a filter missed is under{' '}
                <a href={linkTo('events')}>Events</a>.
              </Empty>
            ) : (
              <ul class="causes">
                {groups.map((group) => (
                  <Group
                    key={group.subscriberArn + group.verdict + group.code}
                    group={group}
                    onChoose={(action) => choose(action, group)}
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
      {chosen && <Dialog request={chosen.request} onClose={() => setChosen(undefined)} />}
    </>
  )
}
