// A resource of any kind, now and at any moment of its history. Its kind's capabilities say what else is shown.
import { useEffect } from 'preact/hooks'
import type { Shown } from '../../../../../projections/queries/history/show.js'
import type { Name } from '../../../../../projections/queries/overview/names.js'
import { hasCapability } from '../../../../../projections/resources/kinds.js'
import { deliversHere, isBus, labelOf, SUBSCRIBER_KINDS } from '../../kinds.js'
import { Badge, StateBadge } from '../../parts/badge.js'
import { QueryResult, DamageNotices, Failure, Notes, Notice } from '../../parts/notices.js'
import { Field, QueryForm } from '../../parts/fields.js'
import { Heading, Time } from '../../parts/layout.js'
import { goInPlace, linkTo, linkWith, type UrlParams } from '../../route.js'
import { capitalized } from '../../words.js'
import { ArchivesAndReplays, Subscribers, useOverview } from '../overview/tables.js'
import { ActivityCard } from './activity.js'
import { HistoryCard } from './history.js'
import { ConfigurationCard } from './configuration.js'
import { usePage, type Page } from './page.js'
import { SharedBusPage } from './shared-bus.js'
import { Checkpoints, DeliveryStats, StatusBadge, StatusReasons, Targets } from './status.js'
import { Switch } from './switch.js'

const State = ({ shown }: { shown: Shown }) => {
  const { deletedAt, imported, resource, health, rule } = shown
  if (health) return <StatusBadge shown={shown} />
  const { Revoked, State, CurrentState = State } = (rule ? resource.Rule : resource) as Shown['resource']
  const state = deletedAt ? (rule ? 'removed' : 'deleted') : Revoked ? 'revoked' : CurrentState
  return (
    <>
      {typeof state === 'string' && <StateBadge state={state} />}
      {imported && <Badge tone="quiet">Imported from AWS</Badge>}
    </>
  )
}

const LinkTo = ({ resource: { kind, name, reference } }: { resource: Name }) => (
  <a href={linkTo('resource', { name: reference, kind })}>{name}</a>
)

const Kind = ({ shown: { kind, bus, rule } }: { shown: Shown }) => (
  <>
    {capitalized(labelOf(kind))}
    {rule ? [' of ', <LinkTo resource={rule} />] : bus && [' on ', <LinkTo resource={bus} />]}
  </>
)

/** A switch acts on the present, so a page that shows the past does not offer one. */
const Actions = ({ shown, isAsOf }: { shown: Shown; isAsOf: boolean }) => {
  const { kind, reference, bus } = shown
  const subscriber = SUBSCRIBER_KINDS.includes(kind) ? reference : undefined
  const searched = hasCapability(shown, 'events') ? reference : subscriber && bus?.reference
  const links = {
    Events: searched && linkTo('events', { bus: searched, subscriber }),
    Failures: deliversHere(shown) && linkTo('failures', { subscriber }),
    'What-if': subscriber && linkTo('what-if', { subscriber }),
  }
  return (
    <>
      {Object.entries(links).map(
        ([label, href]) =>
          href && (
            <a class="button" href={href}>
              {label}
            </a>
          ),
      )}
      {deliversHere(shown) && !isAsOf && !shown.deletedAt && <Switch shown={shown} />}
    </>
  )
}

const Condition = ({ shown }: { shown: Shown }) => (
  <>
    {(!deliversHere(shown) || shown.deletedAt) && <Notice>{shown.summary}</Notice>}
    <StatusReasons shown={shown} />
    <Notes notes={shown.notes} />
    <DeliveryStats shown={shown} />
    <Targets shown={shown} />
    <Checkpoints shown={shown} />
  </>
)

/** What is on a bus now. */
const OnBus = ({ bus, query }: { bus: string; query: UrlParams }) => (
  <QueryResult asked={useOverview(query, bus)}>
    {(overview) => (
      <>
        <Subscribers overview={overview} query={query} />
        <ArchivesAndReplays overview={overview} />
      </>
    )}
  </QueryResult>
)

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
        above={<Kind shown={now} />}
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
      {isBus(kind) && !isAsOf && !now.deletedAt && !now.imported && <OnBus bus={now.permanentName} query={query} />}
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
