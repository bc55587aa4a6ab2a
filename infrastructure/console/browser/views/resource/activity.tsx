import { useState } from 'preact/hooks'
import type { Activity } from '../../../../../projections/queries/overview/activity.js'
import { iso } from '../../../../../projections/queries/context/time.js'
import { Chart, spanOf } from '../../parts/chart.js'
import { Card, Time } from '../../parts/layout.js'
import { go, goInPlace, linkWith, type UrlParams } from '../../route.js'
import { duration, number } from '../../words.js'
import { changeAt, hasSilentReset, type Change } from './history.js'

const RANGES = ['5m', '1h', '24h', '7d', undefined]
const PIN_PX = 30

interface Props {
  readonly activity: Activity
  /** The page's moment, if that is not the present. */
  readonly at?: string
  /** Set if the resource cannot be shown as of the chosen time, so the totals do not stop there. */
  readonly ignoresChosenTime: boolean
  readonly query: UrlParams
  readonly changes: readonly Change[]
}

const Legend = ({
  activity,
  at,
  ignoresChosenTime,
  hovered,
}: Pick<Props, 'activity' | 'at' | 'ignoresChosenTime'> & { hovered?: number }) => {
  const interval = activity.intervals[hovered ?? -1]
  const { matched, delivered, failedAttempts, lost } = interval ?? activity.total
  return (
    <div class="legend">
      <span class="matched">
        Matched <b>{number(matched)}</b>
      </span>
      <span class="delivered">
        Delivered <b>{number(delivered)}</b>
      </span>
      <span class="failed">
        Failed attempts <b>{number(failedAttempts)}</b>
      </span>
      <span>
        Ended badly <b>{number(lost)}</b>
      </span>
      {interval && (
        <span>
          Backlog <b>{number(interval.backlog)}</b>
        </span>
      )}
      <span class="muted period">
        {duration(activity.stepMs)} a bar, from{' '}
        <Time time={iso(spanOf(activity).fromMs + (interval ? hovered! * activity.stepMs : 0))} />
        {!interval && at !== undefined && at < activity.until && [', counted until ', <Time time={at} />]}
        {!interval && ignoresChosenTime && ', counted over the whole chart and not until the chosen time'}
      </span>
    </div>
  )
}

/** Changes too close to tell apart share a pin, which leads to the last of them. */
const clustersOf = (changes: readonly Change[], gapMs: number): Change[][] => {
  const clusters: Change[][] = []
  for (const change of changes) {
    const next = clusters[0]
    if (next && Date.parse(next[0]!.time) - Date.parse(change.time) < gapMs) next.push(change)
    else clusters.unshift([change])
  }
  return clusters
}

const Timeline = ({ activity, at, ignoresChosenTime, query, changes }: Props) => {
  const [hovered, setHovered] = useState<number>()
  const [plotPx, setPlotPx] = useState(1000)
  const { fromMs, toMs } = spanOf(activity)
  const isShown = (timeMs: number) => fromMs <= timeMs && timeMs <= toMs
  const placed = (timeMs: number) => ({ left: `${(100 * (timeMs - fromMs)) / (toMs - fromMs)}%` })
  const shown = changes.filter(({ time }) => isShown(Date.parse(time)))
  const atMs = at === undefined ? undefined : Date.parse(at)
  const chosen = changeAt(changes, at)
  // The slider follows the URL, since it would jump back under the pointer if it waited for each answer.
  const slidMs = query.at === undefined ? toMs : Date.parse(query.at) || (atMs ?? toMs)
  return (
    <div class="timeline">
      <Legend activity={activity} at={at} ignoresChosenTime={ignoresChosenTime} hovered={hovered} />
      <div class="chart">
        <Chart
          activity={activity}
          onHover={setHovered}
          onResize={setPlotPx}
          onPick={(timeMs) => go(linkWith({ at: iso(timeMs) }))}
          onZoom={(span) => go(linkWith({ since: iso(span.fromMs), until: iso(span.toMs) }))}
        />
        <div class="overlay">
          {shown.map((change) => (
            <i class={hasSilentReset(change) ? 'rule warn' : 'rule'} style={placed(Date.parse(change.time))} />
          ))}
          {atMs !== undefined && isShown(atMs) && <i class="rule chosen" style={placed(atMs)} />}
          {clustersOf(shown.toReversed(), ((toMs - fromMs) * PIN_PX) / plotPx).map((cluster) => {
            const last = cluster[0]!
            const words = cluster.toReversed().map(({ number, summary }) => `Change ${number}: ${summary}`)
            return (
              <a
                key={last.position}
                class={cluster.some(hasSilentReset) ? 'pin warn' : 'pin'}
                style={placed(Date.parse(last.time))}
                href={linkWith({ at: last.time })}
                title={words.join('\n')}
                aria-label={words.at(-1)}
                aria-current={cluster.some((change) => change === chosen)}
              >
                {cluster.length > 1 && `${cluster.at(-1)?.number}–`}
                {last.number}
              </a>
            )
          })}
        </div>
      </div>
      <input
        type="range"
        aria-label="Show the page as of"
        aria-valuetext={query.at ?? 'now'}
        min={fromMs}
        max={toMs}
        step={activity.stepMs}
        value={slidMs}
        onInput={({ currentTarget: { valueAsNumber } }) =>
          goInPlace(linkWith({ at: valueAsNumber < toMs ? iso(valueAsNumber) : '' }))
        }
      />
      <p class="muted hint">
        {[...activity.notes, 'Pins are changes. Drag across the chart to zoom, or slide to go back in time.'].join(' ')}
      </p>
    </div>
  )
}

export const ActivityCard = (props: Props) => {
  const { since, until } = props.query
  const ranges = (
    <nav class="segments" aria-label="Period">
      {RANGES.map((range) => (
        <a href={linkWith({ since: range, until: '' })} aria-current={range === since && !until}>
          {range ?? 'All'}
        </a>
      ))}
    </nav>
  )
  return (
    <Card title="Deliveries" tools={ranges}>
      <Timeline {...props} />
    </Card>
  )
}
