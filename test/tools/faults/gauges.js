// Preloaded into a server, to tell the parent what it holds.
import { readdirSync } from 'node:fs'
import { isMainThread } from 'node:worker_threads'

process.on('message', ({ measure }) => {
  if (!measure) return
  globalThis.gc()
  const { heapUsed, external, rss } = process.memoryUsage()
  const peakResident = 1024 * process.resourceUsage().maxRSS
  process.send({ heap: heapUsed + external, resident: rss, peakResident, handles: readdirSync('/dev/fd').length })
})
// A worker thread is given the preloads too, and has no channel.
if (isMainThread) process.channel.unref()
