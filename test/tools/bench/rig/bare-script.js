// undici with nothing around it, which makes a connection for each request.
import assert from 'node:assert/strict'
import { Pool } from 'undici'
import { order } from './events.js'
import { forEachOf } from './load.js'
import { asScript } from './processes.js'

const CONNECTIONS = 64

await asScript(({ origin }) => {
  const pool = new Pool(origin, { connections: CONNECTIONS })
  const headers = { 'content-type': 'application/json' }
  let seq = 0
  const post = async () => {
    const request = { path: '/0', method: 'POST', headers, body: JSON.stringify(order(seq++)), reset: true }
    const { statusCode, body } = await pool.request(request)
    await body.dump()
    assert.equal(statusCode, 200)
  }
  return { answer: (count) => forEachOf(count, post, CONNECTIONS).then(() => 'sent') }
})
