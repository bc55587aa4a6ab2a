import { mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { afterEach, beforeEach, expect, test, vi } from 'vitest'
import { call } from '../../../infrastructure/cli/commands/call.js'
import { publish } from '../../../infrastructure/cli/commands/publish.js'
import { useBus } from '../../features/api/classic.js'

const the = useBus()
let folder

beforeEach(() => void (folder = mkdtempSync(join(tmpdir(), 'ledgerbus-classic-'))))
afterEach(() => {
  rmSync(folder, { recursive: true })
  process.exitCode = undefined
})

const printedBy = async (command) => {
  const write = vi.spyOn(process.stdout, 'write').mockImplementation(() => true)
  await command({ endpoint: the.bus.endpoint, region: 'us-east-1', json: true })
  const [printed] = write.mock.lastCall
  write.mockRestore()
  return JSON.parse(printed)
}

const published = (bus, lines, more?) => {
  writeFileSync(join(folder, 'events'), lines.join('\n'))
  return printedBy((options) => publish(bus, join(folder, 'events'), { ...options, ...more }))
}

const stored = async () =>
  (await the.bus.recorded()).flatMap(({ event }) => event.payloads ?? []).map((each) => `${Buffer.from(each)}`)

const event = (source) => `{"source":"${source}","detail-type":"Placed","detail":{"n":9007199254740993}}`

test("publish sends whole events to the default bus, and a service's once the bus has a rule", async () => {
  expect(await published('default', Array(11).fill(event('shop')))).toMatchObject({ published: 11, failed: 0 })
  expect((await published('default', [event('aws.s3')])).failures[0].problem).toMatch(/no rule of its default bus/)
  await the.bus.classic.putRule({ Name: 'uploads', EventPattern: '{"source":["aws.s3"]}' })
  expect(await published('default', [event('aws.s3'), event('shop')])).toMatchObject({ published: 2 })
  expect(await stored()).toContainEqual(expect.stringMatching(/"source":"aws.s3".*"detail":{"n":9007199254740993}}$/))
})

test('publish takes bare details only with a source, and publishes nothing of a file that lacks one', async () => {
  const { failures } = await published('default', [event('shop'), '{"total":1}'])
  expect(failures).toEqual([{ line: 2, problem: expect.stringContaining('give --source and --detail-type') }])
  expect(await stored()).toEqual([])
  await published('default', ['{"total":1}'], { source: 'shop', detailType: 'Placed' })
  expect(await stored()).toEqual([expect.stringContaining('"detail":{"total":1}}')])
})

test('call reaches the classic operation of a name that both APIs have', async () => {
  const create = (operation) => printedBy((options) => call(operation, '{"Name":"orders"}', options))
  expect((await create('classic:CreateEventBus')).EventBusArn).toMatch(/:event-bus\/orders$/)
  expect((await create('CreateEventBus')).EventBusArn).toContain(':event-busv2/orders/')
})
