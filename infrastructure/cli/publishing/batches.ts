import { setTimeout as sleep } from 'node:timers/promises'
import { ENTRIES_MAX } from '../../../domain/publishing/sequence.js'
import { REQUEST_BYTES_MAX } from '../../../domain/publishing/submission.js'

/** How long an entry waits for company, so that input that trickles in is published as it comes. */
const LINGER_MS = 20

/** Groups entries, in order, into the largest requests that the API allows. */
export async function* batchesOf<Entry>(
  entries: AsyncIterator<Entry>,
  bytesOf: (entry: Entry) => number,
): AsyncGenerator<Entry[]> {
  let next = entries.next()
  while (!(await next).done) {
    const batch: Entry[] = []
    const lingered = sleep(LINGER_MS, undefined, { ref: false })
    for (let bytes = 0; batch.length < ENTRIES_MAX; next = entries.next()) {
      const step = await Promise.race([next, lingered])
      if (!step || step.done) break
      bytes += bytesOf(step.value)
      if (bytes > REQUEST_BYTES_MAX && batch.length > 0) break
      batch.push(step.value)
    }
    // A failure to read on is met at the top of the loop, once this batch has been sent.
    next.catch(() => undefined)
    yield batch
  }
}
