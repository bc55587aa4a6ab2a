// A resource of any kind, now and at any moment of its history. A subscriber of ours also has its deliveries.
import type { Shown } from '../../../../../projections/investigations/history/show.js'
import type { RequestOf } from '../../../../inspection/inspector.js'
import { Badge } from '../../parts/badge.js'
import { Heading } from '../../parts/layout.js'
import { Answered, Notes, Notice } from '../../parts/states.js'
import { linkTo, type Query } from '../../route.js'
import { useAnswer } from '../../server/use-answer.js'
import { sentenceCase } from '../../words.js'
import { ActivityCard } from './activity.js'
import { HistoryCard, useHistory } from './history.js'
import { MomentCard } from './moment.js'
import { PauseOrResume } from './pausing.js'
import { Standing } from './standing.js'

const State = ({ shown: { deletedAt, imported, resource } }: { shown: Shown }) => {
  const state = deletedAt ? 'deleted' : resource.Revoked ? 'revoked' : resource.State
  return (
    <>
      {typeof state === 'string' && (
        <Badge tone={state === 'RUNNING' || state === 'ACTIVE' ? 'good' : 'warn'}>{sentenceCase(state)}</Badge>
      )}
      {imported && <Badge tone="quiet">Imported from AWS</Badge>}
    </>
  )
}

const Actions = ({ shown }: { shown: Shown }) => {
  const { kind, reference, resource, imported, deletedAt } = shown
  if (kind === 'bus')
    return (
      <a class="button" href={linkTo('events', { bus: reference })}>
        Events
      </a>
    )
  return (
    kind === 'subscriber' && (
      <>
        <a class="button" href={linkTo('events', { bus: String(resource.EventBusArn), subscriber: reference })}>
          Events
        </a>
        {!imported && (
          <a class="button" href={linkTo('failures', { subscriber: reference })}>
            Failures
          </a>
        )}
        <a class="button" href={linkTo('what-if', { subscriber: reference })}>
          What-if
        </a>
        {!imported && !deletedAt && !resource.Revoked && <PauseOrResume shown={shown} />}
      </>
    )
  )
}

const Resource = ({ shown, query }: { shown: Shown; query: Query }) => {
  const { kind, arn, name, imported, deletedAt, summary, obstacles = [], notes } = shown
  const history = useHistory(arn)
  const isOurSubscriber = kind === 'subscriber' && !imported
  return (
    <>
      <Heading title={name} above={sentenceCase(kind)} beside={<State shown={shown} />} below={<code>{arn}</code>}>
        <Actions shown={shown} />
      </Heading>
      {(!isOurSubscriber || deletedAt) && <Notice>{summary}</Notice>}
      <Notes notes={obstacles.map(({ message }) => message)} tone="warn" />
      <Notes notes={notes} />
      {isOurSubscriber && <Standing shown={shown} />}
      {isOurSubscriber && <ActivityCard arn={arn} query={query} changes={history.answer?.changes ?? []} />}
      <div class="columns narrow-first">
        <HistoryCard asked={history} at={query.at} />
        <MomentCard now={shown} at={query.at} changes={history.answer?.changes ?? []} />
      </div>
    </>
  )
}

export const ResourceView = ({ query }: { query: Query }) => {
  const request = { resource: query.name ?? '', kind: query.kind as RequestOf<'show'>['kind'] }
  const asked = useAnswer('show', request, { isLive: true })
  return <Answered asked={asked}>{(shown) => <Resource shown={shown} query={query} />}</Answered>
}
