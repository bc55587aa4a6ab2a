import type { Flow } from '../../../../projections/queries/overview/flow.js'
import { counted, number } from '../words.js'

const [BAR, HEIGHT] = [4, 22]

export const Sparkline = ({ flows }: { flows: readonly Flow[] }) => {
  if (flows.length === 0) return <span class="muted">Idle</span>
  const tallest = Math.max(1, ...flows.map(({ delivered, failedAttempts }) => delivered + failedAttempts))
  // One failure among thousands must still show.
  const heightOf = (count: number) => count && Math.max(2, ((HEIGHT - 3) * count) / tallest)
  const sum = (name: keyof Flow) => flows.reduce((total, flow) => total + flow[name], 0)
  const words = `${number(sum('delivered'))} delivered, ${counted(sum('failedAttempts'), 'failed attempt')}`
  return (
    <svg class="sparkline" width={flows.length * BAR} height={HEIGHT} role="img" aria-label={words}>
      <title>{words}</title>
      {flows.map((flow, index) => {
        const [good, bad] = [heightOf(flow.delivered), heightOf(flow.failedAttempts)]
        const bar = { x: index * BAR, width: BAR - 1 }
        return (
          <>
            <rect {...bar} y={HEIGHT - 1} height={1} />
            <rect {...bar} class="delivered" y={HEIGHT - good} height={good} />
            <rect {...bar} class="failed" y={HEIGHT - good - bad} height={bad} />
          </>
        )
      })}
    </svg>
  )
}
