import type { Shown } from '../../../../../projections/investigations/history/show.js'
import { Stat } from '../../parts/layout.js'
import { counted, duration, number } from '../../words.js'

/** The gauge warns when this few changes are left. */
const FEW_LEFT = 4

const FilterGauge = ({ shown: { filterChanges, at } }: { shown: Shown }) => {
  if (!filterChanges) return null
  const { used, limit, nextFreeAt } = filterChanges
  const tone = used >= limit ? 'bad' : limit - used <= FEW_LEFT ? 'warn' : undefined
  return (
    <Stat label="Filter changes in 24 h" value={`${used} of ${limit}`} tone={tone}>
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
          next frees in {duration(Date.parse(nextFreeAt) - Date.parse(at))}, at {nextFreeAt.slice(11, 19)}
        </time>
      ) : (
        'all are free'
      )}
    </Stat>
  )
}

export const Standing = ({ shown }: { shown: Shown }) => {
  const { backlog, counts } = shown
  if (!backlog || !counts) return null
  const { delivered, failedAttempts, redriven, ...ends } = counts
  const details = Object.entries({ ...ends, redriven }).flatMap(([end, count]) =>
    count ? `${number(count)} ${end}` : [],
  )
  return (
    <dl class="stats">
      <Stat label="Backlog" value={backlog.size} tone="warn">
        {backlog.size ? `oldest is ${duration(backlog.ageMs)} old` : 'nothing waits'}
      </Stat>
      <Stat label="Delivered" value={delivered}>
        {counted(failedAttempts, 'failed attempt')}
      </Stat>
      <Stat label="Ended undelivered" value={Object.values(ends).reduce((sum, count) => sum + count, 0)}>
        {details.join(', ') || 'none'}
      </Stat>
      <FilterGauge shown={shown} />
    </dl>
  )
}
