import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { AWS_QUOTAS } from '../../../domain/aws/quotas.js'
import { readConfig } from '../../../infrastructure/cli/config.js'
import { scratchFolder } from '../../e2e/processes.js'

const read = (content) => {
  const file = join(scratchFolder(), 'config.json')
  writeFileSync(file, content)
  return readConfig(file)
}

test('every setting is read, as Windows saves it too', async () => {
  const settings = {
    propagationDelayMs: 1,
    busTransitionMs: 2,
    quotas: { buses: 3 },
    allowLocalTargets: true,
    keepAlive: true,
    retryEveryStatus: false,
  }
  expect(await read(`\uFEFF${JSON.stringify(settings, null, 2).replaceAll('\n', '\r\n')}`)).toEqual(settings)
})

test('"aws" stands for the quotas of AWS', async () => {
  expect(await read('{"quotas":"aws"}')).toEqual({ quotas: AWS_QUOTAS })
})

test.each([
  ['{"keepalive":true}', /: keepalive is unknown.*keepAlive/],
  ['{"quotas":{"busses":1}}', /: quotas\.busses is unknown.*buses/],
  ['{"quotas":"AWS"}', /: quotas must be an object, or "aws"/],
  ['{"keepAlive":"yes","quotas":{"buses":1.5}}', /quotas\.buses must be an integer.*\n.*keepAlive must be a boolean/],
  ['{\n"keepAlive":true,\n}', /line 3: not valid JSON/],
  ['[]', /must be a JSON object/],
  [Buffer.from('\uFEFF{}', 'utf16le'), /not UTF-8/],
])('%j is refused with the place and the cause', async (content, message) => {
  await expect(read(content)).rejects.toThrow(message)
})
