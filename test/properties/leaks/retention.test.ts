// Plants a mark in every part of an event, lets it age out, and searches the bytes of every file for it.
import { readdirSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { openLogSink } from '../../../infrastructure/observability/log-file.js'
import { closeStorage, openStorage } from '../../../infrastructure/storage/open-storage.js'
import { jsonLines, scratchFolder } from '../../e2e/processes.js'
import { DAY, HOUR, jsonata, numbers, openScene, rawEntry } from '../../support/scene.js'

const MARK = 'private-matter'
const QUEUE = 'arn:aws:sqs:us-east-1:000000000000:failed'

const filesWithMark = (folder) =>
  readdirSync(folder, { withFileTypes: true })
    .filter((entry) => entry.isFile() && readFileSync(join(folder, entry.name)).includes(MARK))
    .map(({ name }) => name)

test('nothing of an event is left in the folder or the server log once retention has passed', async () => {
  const folder = scratchFolder()
  const storage = await openStorage(folder)
  const routes = { [QUEUE]: ({ entries }) => ({ failed: entries.map(({ eventId }) => ({ eventId, reason: MARK })) }) }
  const scene = await openScene({ ...storage, logSink: await openLogSink(undefined, folder), settings: { routes } })
  onTestFinished(() => scene.close().then(() => closeStorage(storage)))
  scene.answer = ({ body }) => ({ status: 400, body: Buffer.from(body) })
  const LogConfiguration = { Level: 'ERROR' }
  await scene.subscribe({ LogConfiguration, Type: 'FIFO', OnFailureConfiguration: { Arn: QUEUE } })
  await scene.subscribe({
    LogConfiguration,
    Transformer: jsonata('{ "copy": $events.Data.note }'),
    HttpParameters: { QueryStringParameters: { note: '{% $events.Data.note %}' } },
  })
  for (const number of numbers(12)) {
    const data = { note: MARK, padding: `${MARK} `.repeat(number ** 3) }
    await scene.publish(rawEntry(data, { EventGroupId: MARK + number, DeduplicationId: MARK + number }, { MARK }))
    // Records that are kept for ever then share pages with those that go.
    await scene.destination(`spare-${number}`, '/spare')
  }
  await scene.clock.advance(HOUR)
  await scene.runtime.subscriberLogs.drained()
  expect(filesWithMark(folder).join()).toContain('ledger.db')
  expect(jsonLines(readFileSync(join(folder, 'subscriber-logs.jsonl'), 'utf8'))[0]).toMatchObject({
    eventId: expect.any(String),
    error: { error_code: expect.any(String) },
    details: { http_status: 400 },
  })

  await scene.clock.advance(3 * DAY)
  expect(filesWithMark(folder)).toEqual([])
  expect(JSON.stringify(scene.logged)).not.toContain(MARK)
})

test('the contents that 0.1.0 left in the log file and its rotated copy are removed at start-up', async () => {
  const folder = scratchFolder()
  const files = ['subscriber-logs.jsonl', 'subscriber-logs.jsonl.1'].map((name) => join(folder, name))
  const line = JSON.stringify({
    eventId: 'e-1',
    error: { error_code: 'INVALID_PARAMETER', error_message: MARK },
    details: { http_status: 400, target_input: MARK, event_metadata: { MARK } },
  })
  for (const file of files) writeFileSync(file, `${line}\n${line.slice(0, -3)}`)
  await openLogSink(undefined, folder)
  for (const file of files)
    expect(jsonLines(readFileSync(file, 'utf8'))).toEqual([
      { eventId: 'e-1', error: { error_code: 'INVALID_PARAMETER' }, details: { http_status: 400 } },
    ])
})
