import { EventEmitter, once } from 'node:events'
import { Writable } from 'node:stream'
import { setImmediate as nextTurn } from 'node:timers/promises'
import { expect, test } from 'vitest'
import { answerQuery } from '../../../infrastructure/api/queries.js'

test('a follower that reads nothing is not buffered for, and is let go when its response closes', async () => {
  const progress = new EventEmitter()
  let entriesRead = 0
  let isReleased = false
  const body = JSON.stringify({
    version: 1,
    timeMs: 0,
    cause: 'test',
    data: { code: 'c', message: 'a'.repeat(100_000) },
  })
  async function* follow() {
    try {
      while (++entriesRead < 1000) yield [{ stream: 'refusals', revision: 0, payloads: [], type: 'CallRefused', body }]
    } finally {
      isReleased = true
    }
  }
  const stalled = new Writable({ write: () => progress.emit('write') })
  const response = Object.assign(stalled, { writeHead: () => response, flushHeaders() {} })
  const answering = answerQuery(
    { ledger: { follow }, nowMs: () => 0 },
    { path: '/api/log?follow=true', body: Buffer.alloc(0) },
    response,
  )
  await once(progress, 'write')
  await nextTurn()
  expect(entriesRead).toBeLessThan(3)
  response.destroy()
  await answering
  expect(isReleased).toBe(true)
})
