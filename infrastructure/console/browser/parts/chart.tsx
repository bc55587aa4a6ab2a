import { useLayoutEffect, useRef, useState } from 'preact/hooks'
import uPlot from 'uplot'
import type { Activity } from '../../../../projections/queries/overview/activity.js'
import { iso } from '../../../../projections/queries/context/time.js'

const HEIGHT_PX = 220
/** The stylesheet lays the pins and the slider over the plot by the same measures. */
const [AXIS_PX, MARGIN_PX] = [48, 16]
const DRAG_MIN_PX = 6
/** The width of one character of an axis label. A label that the right edge would cut is left out. */
const CHARACTER_PX = 7

interface Span {
  readonly fromMs: number
  readonly toMs: number
}

export const spanOf = ({ since, stepMs, intervals }: Activity): Span => ({
  fromMs: Date.parse(since),
  toMs: Date.parse(since) + stepMs * intervals.length,
})

interface ChartProps {
  readonly activity: Activity
  readonly onHover: (index: number | undefined) => void
  readonly onPick: (timeMs: number) => void
  readonly onZoom: (span: Span) => void
  readonly onResize: (plotPx: number) => void
}

const colour = (name: string) => () => getComputedStyle(document.body).getPropertyValue(`--${name}`)

const shortNumber = new Intl.NumberFormat('en-US', { notation: 'compact' })

const tickWords = (timeMs: number, stepMs: number): string => {
  const time = iso(timeMs)
  if (stepMs >= 86_400_000 || (stepMs >= 60_000 && time.includes('T00:00:00'))) return time.slice(0, 10)
  return time.slice(11, stepMs < 1000 ? 23 : stepMs < 60_000 ? 19 : 16)
}

/** Builds the series, with failed attempts stacked on deliveries. The last interval repeats so that its step ends. */
const dataOf = (activity: Activity): uPlot.AlignedData => {
  const { intervals, stepMs } = activity
  return [
    [...intervals, undefined].map((_, index) => spanOf(activity).fromMs + index * stepMs),
    [...intervals.map(({ delivered, failedAttempts }) => (failedAttempts ? delivered + failedAttempts : null)), null],
    [...intervals.map(({ delivered }) => delivered || null), null],
    [...intervals, ...intervals.slice(-1)].map(({ matched }) => matched),
  ]
}

const optionsOf = (width: number, latest: () => ChartProps): uPlot.Options => {
  const axis = { stroke: colour('muted'), font: '11px system-ui, sans-serif', ticks: { show: false } }
  const bars = { paths: uPlot.paths.bars?.({ align: 1, size: [0.85, Infinity] }), width: 0, points: { show: false } }
  return {
    width,
    height: HEIGHT_PX,
    ms: 1,
    tzDate: (timeMs) => uPlot.tzDate(new Date(timeMs), 'Etc/UTC'),
    padding: [8, MARGIN_PX, 0, 0],
    legend: { show: false },
    cursor: { y: false, points: { show: false }, drag: { setScale: false, dist: DRAG_MIN_PX } },
    scales: { y: { range: (_, __, max) => [0, Math.max(2, max * 1.1)] } },
    axes: [
      {
        ...axis,
        size: 28,
        space: 96,
        grid: { show: false },
        values: (_, ticks, __, space, stepMs) =>
          ticks.map((tick) => {
            const words = tickWords(tick, stepMs)
            const roomPx = ((spanOf(latest().activity).toMs - tick) / stepMs) * space + MARGIN_PX
            return roomPx < (words.length * CHARACTER_PX) / 2 ? '' : words
          }),
      },
      {
        ...axis,
        size: AXIS_PX,
        incrs: [...Array(10).keys()].flatMap((power) => [1, 2, 5].map((digit) => digit * 10 ** power)),
        grid: { stroke: colour('line'), width: 1 },
        values: (_, ticks) => ticks.map((tick) => shortNumber.format(tick)),
      },
    ],
    series: [
      {},
      { ...bars, fill: colour('failed') },
      { ...bars, fill: colour('delivered') },
      { paths: uPlot.paths.stepped?.({ align: 1 }), stroke: colour('matched'), width: 1.5, points: { show: false } },
    ],
    hooks: {
      setCursor: [
        (plot) => {
          const { activity, onHover } = latest()
          const { left = -1 } = plot.cursor
          onHover(
            left < 0 ? undefined : Math.floor((plot.posToVal(left, 'x') - spanOf(activity).fromMs) / activity.stepMs),
          )
        },
      ],
      setSelect: [
        (plot) => {
          const { left, width } = plot.select
          const timeAt = (px: number) => Math.round(plot.posToVal(px, 'x'))
          plot.setSelect({ left: 0, top: 0, width: 0, height: 0 }, false)
          if (width >= DRAG_MIN_PX) latest().onZoom({ fromMs: timeAt(left), toMs: timeAt(left + width) })
        },
      ],
    },
  }
}

export const Chart = (props: ChartProps) => {
  const holder = useRef<HTMLDivElement>(null)
  const latest = useRef(props)
  latest.current = props
  const [plot, setPlot] = useState<uPlot>()

  useLayoutEffect(() => {
    const element = holder.current!
    const made = new uPlot(
      optionsOf(element.clientWidth, () => latest.current),
      dataOf(props.activity),
      element,
    )
    made.over.addEventListener('click', ({ offsetX }) => latest.current.onPick(Math.round(made.posToVal(offsetX, 'x'))))
    const resizing = new ResizeObserver(() => {
      made.setSize({ width: element.clientWidth, height: HEIGHT_PX })
      latest.current.onResize(element.clientWidth - AXIS_PX - MARGIN_PX)
    })
    resizing.observe(element)
    const scheme = matchMedia('(prefers-color-scheme: dark)')
    scheme.onchange = () => made.redraw()
    setPlot(made)
    return () => {
      scheme.onchange = null
      resizing.disconnect()
      made.destroy()
    }
  }, [])
  useLayoutEffect(() => plot?.setData(dataOf(props.activity)), [plot, props.activity])

  return <div ref={holder} class="plot" role="img" aria-label="Matched, delivered and failed over time" />
}
