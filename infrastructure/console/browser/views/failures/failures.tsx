import { useState } from 'preact/hooks'
import type { FailureGroup, Failures } from '../../../../../projections/queries/overview/failures.js'
import type { Choice } from '../../../../../projections/queries/undelivered/choosing.js'
import { OWNERS, type OwnerKind } from '../../kinds.js'
import { Badge, VerdictBadge } from '../../parts/badge.js'
import { Text } from '../../parts/code.js'
import { PeriodFields, QueryForm, SubscriberChoice } from '../../parts/fields.js'
import { Heading, Stat, Time } from '../../parts/layout.js'
import { QueryResult, Empty, Notes } from '../../parts/notices.js'
import { go, linkTo, linkWith, type UrlParams } from '../../route.js'
import { mayWrite } from '../../server/session.js'
import { useQuery } from '../../server/use-query.js'
import { counted, number } from '../../words.js'
import { DismissDialog, RedriveDialog, redriveWords } from './dialogs.js'

type Action = 'redrive' | 'dismiss'

/** The request for exactly the events of a group, if a redrive or a dismissal can take them. */
const choiceOf = ({ permanentName, verdict, code, firstAt, lastAt }: FailureGroup): Choice | undefined =>
  verdict === 'retrying' || verdict === 'returned' || verdict === 'gone'
    ? undefined
    : { subscriber: permanentName, ends: [verdict], codes: code && [code], since: firstAt, until: lastAt }

const WITHOUT_CODE: Partial<Record<FailureGroup['verdict'], string>> = {
  expired: 'Not sent in time',
  skipped: 'Skipped on purpose',
  gone: 'No longer kept',
}

interface GroupProps {
  readonly group: FailureGroup
  readonly onChoose: (action: Action, request: Choice) => void
}

const Group = ({ group, onChoose }: GroupProps) => {
  const { subscriber, reference, log, targetId, verdict, code, count, firstAt, lastAt, example, withdrawn } = group
  const reason = group.message ?? example?.reason
  const request = choiceOf(group)
  const kind = targetId === undefined ? group.kind : 'rule-target'
  const isReplaced = withdrawn === 'replaced'
  return (
    <li>
      <div class="amount">
        <b>{number(count)}</b>
        {verdict === 'gone' ? <Badge tone="bad">Gone</Badge> : <VerdictBadge verdict={verdict} />}
      </div>
      <div class="stack">
        <h2>
          {code ? <code>{code}</code> : (WITHOUT_CODE[verdict] ?? 'No error')} <span class="muted">for</span>{' '}
          <a href={linkTo('resource', { name: reference, kind })}>{subscriber}</a>
        </h2>
        {reason && (
          <p>
            <Text text={reason} />
          </p>
        )}
        {withdrawn && request && (
          <p class="muted">
            The {targetId === undefined ? group.kind : 'target'} was {withdrawn}, so{' '}
            {isReplaced ? 'a redrive sends these to the one that has its name now' : 'nothing can be sent to it'}.
          </p>
        )}
        {verdict !== 'gone' && (
          <p class="row muted">
            <span>
              <Time time={firstAt} />
              {lastAt !== firstAt && [' to ', <Time time={lastAt} />]}
            </span>
            {example && (
              <a class="entry" href={linkTo('event', { id: example.eventId, subscriber: reference })}>
                {verdict === 'retrying' ? 'Oldest' : 'Latest'} {OWNERS[group.kind].item}
              </a>
            )}
            <a href={linkTo('events', { bus: log, subscriber: reference, verdict })}>All {verdict}</a>
            <a href={linkTo('resource', { name: reference, kind, at: firstAt })}>Configuration then</a>
            {!withdrawn && <a href={linkTo('what-if', { subscriber: reference })}>Try a fix</a>}
          </p>
        )}
      </div>
      {request && (
        <div class="row">
          {(!withdrawn || isReplaced) && (
            <button type="button" onClick={() => onChoose('redrive', request)}>
              {redriveWords()}
            </button>
          )}
          {mayWrite() && (
            <button type="button" onClick={() => onChoose('dismiss', request)}>
              Dismiss…
            </button>
          )}
        </div>
      )}
    </li>
  )
}

const Totals = ({ failures, query: { since, until } }: { failures: Failures; query: UrlParams }) => {
  const { undelivered, retrying, returned, skipped, total } = failures
  return (
    <dl class="stats">
      <Stat label="Undelivered" value={undelivered} tone="bad">
        not redriven or dismissed
      </Stat>
      <Stat label="Retrying" value={retrying} tone="warn">
        {until ? 'at the end of this period' : 'now'}
      </Stat>
      {returned > 0 && (
        <Stat label="Returned" value={returned} tone="warn">
          left in a pipe's queue, to be read again
        </Stat>
      )}
      <Stat label="Skipped" value={skipped}>
        on purpose, and still kept
      </Stat>
      <Stat label={since || until ? 'Ended badly in this period' : 'Ended badly in all'} value={total.lost}>
        {counted(total.failedAttempts, 'failed attempt')}
      </Stat>
    </dl>
  )
}

/** "No failures" would be untrue of failures that have been dealt with, or whose records have aged out. */
const nothingInWords = ({ total, notes }: Failures, { since, until }: UrlParams): string => {
  const hadNone = total.failedAttempts + total.lost === 0 && notes.length === 0
  if (since || until) return hadNone ? 'No failures in this period' : 'No failures are left from this period'
  return hadNone ? 'No failures' : 'No failures are left'
}

export const FailuresView = ({ query }: { query: UrlParams }) => {
  const { subscriber, since, until } = query
  const asked = useQuery('failures', { subscriber, since, until }, { isLive: true })
  const [chosen, setChosen] = useState<{ action: Action; request: Choice; kind: OwnerKind }>()
  const Dialog = chosen?.action === 'dismiss' ? DismissDialog : RedriveDialog
  return (
    <>
      <Heading title="Failures" below="Events that are undelivered, being retried or skipped, by cause." />
      <QueryForm>
        <SubscriberChoice
          value={subscriber}
          none="All"
          onChoose={(chosen, typed) => go(linkWith({ ...typed, subscriber: chosen }))}
        />
        <PeriodFields query={query} />
        <button>Apply</button>
      </QueryForm>
      <QueryResult asked={asked} doing="Counting">
        {(failures) => (
          <>
            <Notes notes={failures.notes} />
            <Totals failures={failures} query={query} />
            <section class="card" aria-label="Causes">
              {failures.groups.length === 0 ? (
                <Empty title={nothingInWords(failures, query)}>
                  An event leaves this list once it is delivered, redriven or dismissed. One that a filter missed is
                  under <a href={linkTo('events')}>Events</a>.
                </Empty>
              ) : (
                <ul class="causes">
                  {failures.groups.map((group) => (
                    <Group
                      key={[group.permanentName, group.verdict, group.code, group.message].join()}
                      group={group}
                      onChoose={(action, request) => setChosen({ action, request, kind: group.kind })}
                    />
                  ))}
                </ul>
              )}
              {failures.moreGroups > 0 && (
                <footer>{counted(failures.moreGroups, 'more cause')}. Narrow the list above to see the rest.</footer>
              )}
            </section>
          </>
        )}
      </QueryResult>
      {chosen && <Dialog request={chosen.request} kind={chosen.kind} onClose={() => setChosen(undefined)} />}
    </>
  )
}
