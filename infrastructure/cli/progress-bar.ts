import type { SingleBar } from 'cli-progress'
import { createRequire } from 'node:module'
import type { Watch } from '../queries/sources.js'
import { beforeOutput } from './terminal.js'

/** Work that is over sooner than this is not long. */
const PATIENCE_MS = 300

const createBar = (): SingleBar => {
  const bars = createRequire(import.meta.url)('cli-progress') as typeof import('cli-progress')
  return new bars.SingleBar(
    { format: '{bar} {percentage}%', clearOnComplete: true, linewrap: true },
    bars.Presets.shades_classic,
  )
}

/** Shows a bar on standard error, if that is a terminal, whenever the work has gone a while without printing. */
export const withProgressBar = async <A>(work: (watch: Watch) => Promise<A>): Promise<A> => {
  if (!process.stderr.isTTY) return work({})
  let bar: SingleBar | undefined
  let quietSinceMs = performance.now()
  const clear = (): void => {
    bar?.stop()
    bar = undefined
    quietSinceMs = performance.now()
  }
  const onProgress = (done: number, total: number): void => {
    if (done >= total) return clear()
    if (!bar && performance.now() - quietSinceMs > PATIENCE_MS) (bar = createBar()).start(total, done)
    bar?.setTotal(total)
    bar?.update(done)
  }
  beforeOutput.add(clear)
  try {
    return await work({ onProgress })
  } finally {
    clear()
    beforeOutput.delete(clear)
  }
}
