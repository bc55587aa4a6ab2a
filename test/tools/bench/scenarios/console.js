// What the console's pages ask, and what a monitor scrapes.
import assert from 'node:assert/strict'
import { row } from '../rig/rows.js'
import { medianMs } from '../rig/timing.js'

export async function* consoleRows({ endpoint }, { bus, subscriber }) {
  for (const path of [
    '/api/overview',
    '/api/names',
    '/api/resources',
    `/api/activity?subscriber=${subscriber}`,
    '/api/failures',
    `/api/newest-events?bus=${bus}`,
    '/api/newest-records',
    '/metrics',
  ]) {
    const get = async () => {
      const response = await fetch(endpoint + path)
      const text = await response.text()
      assert(response.ok && text !== '' && !/^\{"error"/m.test(text), `${path} answered ${text.slice(-200)}`)
    }
    yield row(`GET ${path.split('?')[0]}`, await medianMs(3, get), 'ms')
  }
}
