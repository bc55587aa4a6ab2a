// The subscribers' endpoint, which also keeps the account of what it is owed.
import { once } from 'node:events'
import { createServer } from 'node:http'

/** Of first attempts, one in this many fails. */
const FAILS = { flaky: 5, fifo: 50 }

export const startReceiver = async (dice) => {
  /** By `subscriber/id`, until it has been delivered. */
  const expected = new Map()
  const lastOfGroup = new Map()
  const counts = { acknowledged: 0, delivered: 0, failed: 0, repeated: 0 }
  const faults = []

  const take = (subscriber, { id, group }, response) => {
    const key = `${subscriber}/${id}`
    const delivery = expected.get(key)
    if (delivery && !delivery.hasFailed && subscriber in FAILS && dice.oneIn(FAILS[subscriber])) {
      delivery.hasFailed = true
      counts.failed++
      return dice.oneIn(10) ? response.destroy() : response.writeHead(503).end()
    }
    response.end()
    if (!expected.delete(key)) return void (subscriber !== 'passing' && counts.repeated++)
    counts.delivered++
    if (subscriber !== 'fifo') return
    if (id < lastOfGroup.get(group)) faults.push(`Event ${id} of ${group} first came after ${lastOfGroup.get(group)}`)
    lastOfGroup.set(group, id)
  }

  const server = createServer({ keepAliveTimeout: 60_000 }, (request, response) => {
    let body = ''
    request.on('data', (chunk) => (body += chunk))
    request.on('end', () => take(request.url.slice(1), JSON.parse(body), response))
  })
  await once(server.listen(0, '127.0.0.1').unref(), 'listening')

  return {
    url: `http://127.0.0.1:${server.address().port}`,
    counts,
    faults,
    /** The deliveries that an acknowledgement promised, and that have yet to come. */
    owed: () => [...expected.values()].filter(({ publish }) => publish.isAcknowledged),

    /** Call it before publishing, since a delivery may beat the answer, and call what it gives with the answer. */
    expect(keys, skippedMs) {
      const publish = { skippedMs, isAcknowledged: false }
      for (const key of keys) expected.set(key, { key, publish })
      return (events) => {
        publish.isAcknowledged = true
        counts.acknowledged += events
      }
    },
  }
}
