import { parseArn } from '../../../../../domain/aws/arn.js'
import type { Shown } from '../../../../../projections/queries/history/show.js'
import { ownerKindOf } from '../../kinds.js'
import { HealthBadge } from '../../parts/badge.js'
import { Card, Facts, Stat } from '../../parts/layout.js'
import { Notes } from '../../parts/notices.js'
import { linkTo } from '../../route.js'
import { counted, duration, escapeLines, number } from '../../words.js'
import { DeliveryTable, type DeliveryRow } from '../overview/tables.js'

/** The gauge warns when this few changes are left. */
const FEW_LEFT = 4

/** Formats a time, and leaves out its date if that is the date of `at`. */
const timeBeside = (time: string, at: string): string =>
  time.slice(time.startsWith(at.slice(0, 10)) ? 11 : 0, 19).replace('T', ' ')

const FilterGauge = ({ shown: { filterChanges, at } }: { shown: Shown }) => {
  if (!filterChanges) return null
  const { used, limit, nextFreeAt } = filterChanges
  const tone = used >= limit ? 'bad' : limit - used <= FEW_LEFT ? 'warn' : undefined
  return (
    <Stat label="Filter changes in 24 h" value={`${used} of ${limit} used`} tone={tone}>
      <div
        class={`gauge ${tone ?? ''}`}
        role="meter"
        aria-label="Filter changes used"
        aria-valuenow={used}
        aria-valuemax={limit}
      >
        {Array.from({ length: limit }, (_, index) => (
          <i class={index < used ? 'used' : ''} />
        ))}
      </div>
      {nextFreeAt ? (
        <time dateTime={nextFreeAt} title={nextFreeAt}>
          next frees in {duration(Date.parse(nextFreeAt) - Date.parse(at))}, at {timeBeside(nextFreeAt, at)}
        </time>
      ) : (
        'all are free'
      )}
    </Stat>
  )
}

/** Shows the same badge as the overview. A status is known only for the present. */
export const StatusBadge = ({ shown: { health, kind } }: { shown: Shown }) =>
  health ? <HealthBadge health={health} kind={ownerKindOf(kind)} /> : null

/** Shows the overview's reasons for the status. For a past time, it shows what blocked delivery then. */
export const StatusReasons = ({ shown: { troubles, notices = [], obstacles = [] } }: { shown: Shown }) => (
  <>
    {troubles?.map(({ health, message }) => (
      <Notes notes={[message]} tone={health === 'failing' || health === 'blocked' ? 'bad' : 'warn'} />
    ))}
    <Notes notes={troubles ? notices : obstacles.map(({ message }) => message)} tone="warn" />
  </>
)

/** Leaves out of an ARN what every target has alike, and an id. The configuration below has all of it. */
const briefly = (arn: string): string => {
  const { service, resource } = parseArn(arn)
  return `${service === 'events' ? '' : `${service} `}${resource.replace(/\/[\da-f-]{36}$/, '')}`
}

export const Targets = ({ shown: { targets = [], obstacles = [] } }: { shown: Shown }) => {
  const said = new Set(obstacles.map(({ message }) => message))
  const rows = targets.map((target): DeliveryRow => {
    const { targetId, targetArn, reference, health, removedAt, backlog, undelivered, counts } = target
    const reasons = (target.troubles ?? target.obstacles ?? []).map(({ message }) => message)
    return {
      reference,
      kind: 'rule',
      health,
      title: (
        <>
          <a class="entry" href={linkTo('resource', { name: reference, kind: 'rule-target' })}>
            {targetId}
          </a>{' '}
          <code class="muted">{escapeLines(briefly(targetArn))}</code>
        </>
      ),
      notes: [
        ...(removedAt ? [`It was removed at ${removedAt}, and its open deliveries run to their end.`] : []),
        ...reasons.filter((message) => !said.has(message)),
        ...target.notes,
      ],
      backlog: backlog?.size,
      undelivered: undelivered?.count,
      total: counts,
    }
  })
  return (
    rows.length > 0 && (
      <Card title="Targets">
        <DeliveryTable what="target" rows={rows} />
      </Card>
    )
  )
}

export const Checkpoints = ({ shown: { checkpoints = [] } }: { shown: Shown }) =>
  checkpoints.length > 0 && (
    <details class="card padded">
      <summary>How far it has acknowledged {counted(checkpoints.length, 'shard')}</summary>
      <Facts
        facts={Object.fromEntries(
          checkpoints.map(({ shardId, sequenceNumber, isFinished }) => [
            escapeLines(shardId),
            isFinished ? 'All of it' : sequenceNumber ? <code>{escapeLines(sequenceNumber)}</code> : 'Nothing yet',
          ]),
        )}
      />
    </details>
  )

export const DeliveryStats = ({ shown }: { shown: Shown }) => {
  const { backlog, counts, undelivered, reference } = shown
  if (!backlog || !counts) return null
  const { delivered, failedAttempts, ...others } = counts
  const totals = Object.entries(others).flatMap(([what, count]) => (count ? `${number(count)} ${what}` : []))
  return (
    <dl class="stats">
      <Stat label="Backlog" value={backlog.size} tone="warn">
        {backlog.size
          ? `${number(backlog.retrying)} retrying, oldest is ${duration(backlog.ageMs)} old`
          : 'nothing waits'}
      </Stat>
      <Stat label="Undelivered" value={undelivered?.count ?? '–'} tone={undelivered && 'bad'}>
        {!undelivered && 'known only for now'}
        {undelivered?.count === 0 && 'nothing to redrive'}
        {Boolean(undelivered?.count) && <a href={linkTo('failures', { subscriber: reference })}>see failures</a>}
      </Stat>
      <Stat label="Delivered in all" value={delivered}>
        {[counted(failedAttempts, 'failed attempt'), ...totals].join(', ')}
      </Stat>
      <FilterGauge shown={shown} />
    </dl>
  )
}
