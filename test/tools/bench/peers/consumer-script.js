// A peer's consumer. Every peer delivers through this same pool.
import assert from 'node:assert/strict'
import { Pool } from 'undici'
import { asScript } from '../rig/processes.js'

await asScript(async ({ name, config, paths, origin }) => {
  const pool = new Pool(origin, { connections: 64 })
  const headers = { 'content-type': 'application/json' }
  const deliver = async (path, body) => {
    const response = await pool.request({ path: `/${path}`, method: 'POST', headers, body })
    await response.body.dump()
    assert.equal(response.statusCode, 200)
  }
  await (await import(`./${name}.js`)).consume(config, paths, deliver)
  return {}
})
