// A resource of any kind, now and at any moment of its history. A subscriber of ours also has its deliveries.
import { useEffect } from 'preact/hooks'
import type { Shown } from '../../../../../projections/queries/history/show.js'
import { hasCapability, type Capability } from '../../../../../projections/resources/kinds.js'
import { Badge } from '../../parts/badge.js'
import { QueryResult, DamageNotices, Failure, Notes, Notice } from '../../parts/notices.js'
import { Field, QueryForm } from '../../parts/fields.js'
import { Heading, Time } from '../../parts/layout.js'
import { goInPlace, linkTo, linkWith, type UrlParams } from '../../route.js'
import { sentenceCase } from '../../words.js'
import { ActivityCard } from './activity.js'
import { HistoryCard } from './history.js'
import { ConfigurationCard } from './configuration.js'
import { usePage, type Page } from './page.js'
import { PauseOrResume } from './pausing.js'
import { SharedBusPage } from './shared-bus.js'
import { DeliveryStats, StatusBadge, StatusReasons } from './status.js'

/** A subscriber that runs may still be failing, so only its status is ever green. */
const State = ({ shown }: { shown: Shown }) => {
  const { deletedAt, imported, resource, health } = shown
  if (health) return <StatusBadge shown={shown} />
  const state = deletedAt ? 'deleted' : resource.Revoked ? 'revoked' : resource.State
  const tone = state === 'ACTIVE' ? 'good' : state === 'RUNNING' ? 'quiet' : 'warn'
  return (
    <>
      {typeof state === 'string' && <Badge tone={tone}>{sentenceCase(state)}</Badge>}
      {imported && <Badge tone="quiet">Imported from AWS</Badge>}
    </>
  )
}

/** A pause acts on the present, so a page that shows the past does not offer one. */
const Actions = ({ shown, isAsOf }: { shown: Shown; isAsOf: boolean }) => {
  const { reference, resource, deletedAt } = shown
  const ofSubscription = { bus: String(resource.EventBusArn), subscriber: reference }
  const links: readonly (readonly [Capability, label: string, href: string])[] = [
    ['events', 'Events', linkTo('events', { bus: reference })],
    ['subscription', 'Events', linkTo('events', ofSubscription)],
    ['deliveries', 'Failures', linkTo('failures', { subscriber: reference })],
    ['subscription', 'What-if', linkTo('what-if', { subscriber: reference })],
  ]
  const canPause = hasCapability(shown, 'deliveries') && !isAsOf && !deletedAt && !resource.Revoked
  return (
    <>
      {links.map(
        ([capability, label, href]) =>
          hasCapability(shown, capability) && (
            <a class="button" href={href}>
              {label}
            </a>
          ),
      )}
      {canPause && <PauseOrResume shown={shown} />}
    </>
  )
}

const Condition = ({ shown }: { shown: Shown }) => {
  const { deletedAt, summary, notes } = shown
  const hasDeliveries = hasCapability(shown, 'deliveries')
  return (
    <>
      {(!hasDeliveries || deletedAt) && <Notice>{summary}</Notice>}
      <StatusReasons shown={shown} />
      <Notes notes={notes} />
      {hasDeliveries && <DeliveryStats shown={shown} />}
    </>
  )
}

/** Says which moment the page shows, and chooses another. */
const AsOf = ({ page: { shown, now, isAsOf }, query }: { page: Page; query: UrlParams }) => (
  <section class={`row apart ${isAsOf ? 'notice info' : 'muted'}`} aria-label="Moment">
    <span>
      {shown && [
        isAsOf ? 'This page shows how it stood at ' : 'This page shows the present, ',
        <Time time={shown.at} />,
        '. ',
      ]}
      {isAsOf && now.health && ['Its status now is ', <StatusBadge shown={now} />]}
      {now.deletedAt && !shown?.deletedAt && ['It was deleted at ', <Time time={now.deletedAt} />, '.']}
    </span>
    <QueryForm class="row as-of">
      <Field label="As of" name="at" value={query.at} placeholder="now" />
      {isAsOf && (
        <a class="button" href={linkWith({ at: '', since: '', until: '' })}>
          Now
        </a>
      )}
    </QueryForm>
  </section>
)

const Resource = ({ page, query }: { page: Page; query: UrlParams }) => {
  const { shown, refusal, now, isAsOf, history, activity, differences } = page
  const { kind, arn, name } = now
  return (
    <>
      <Heading
        title={name}
        above={sentenceCase(kind)}
        beside={shown && <State shown={shown} />}
        below={<code>{arn}</code>}
      >
        <Actions shown={now} isAsOf={isAsOf} />
      </Heading>
      <AsOf page={page} query={query} />
      <DamageNotices damage={(shown ?? now).damage} />
      {refusal && <Failure error={refusal} />}
      {shown && <Condition shown={shown} />}
      {activity && (
        <ActivityCard
          activity={activity}
          at={isAsOf ? shown?.at : undefined}
          ignoresChosenTime={!shown}
          query={query}
          changes={history.changes}
        />
      )}
      <div class="columns narrow-first">
        <HistoryCard history={history} at={shown?.at} />
        {shown && <ConfigurationCard shown={shown} differences={differences} changes={history.changes} />}
      </div>
    </>
  )
}

export const ResourceView = ({ query }: { query: UrlParams }) => {
  const asked = usePage(query)
  const { answer, isLoading } = asked
  const at = !isLoading && answer && 'now' in answer && answer.isAsOf ? answer.shown?.at : undefined
  // The time that an age stood for goes into the URL, so a reload or a change of period stays on that moment.
  useEffect(() => void (at && at !== query.at && goInPlace(linkWith({ at }))), [at])
  return (
    <QueryResult asked={asked}>
      {(page) => ('now' in page ? <Resource page={page} query={query} /> : <SharedBusPage arn={page.sharedBusArn} />)}
    </QueryResult>
  )
}
