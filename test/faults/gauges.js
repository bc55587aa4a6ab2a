// Preloaded into a server, to tell the parent what it holds.
import { readdirSync } from 'node:fs'

process.on('message', ({ measure }) => {
  if (!measure) return
  globalThis.gc()
  const { heapUsed, external, rss } = process.memoryUsage()
  process.send({ heap: heapUsed + external, resident: rss, handles: readdirSync('/dev/fd').length })
})
process.channel.unref()
