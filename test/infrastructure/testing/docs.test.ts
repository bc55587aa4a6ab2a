import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { expect, test } from 'vitest'
import { run } from '../../e2e/processes.js'

const ROOT = fileURLToPath(new URL('../../..', import.meta.url))
const FOLDER = join(ROOT, 'docs/examples/testing')
const EXAMPLES = readdirSync(FOLDER).flatMap((file) => (file.endsWith('.test.js') ? join(FOLDER, file) : []))

test.each(EXAMPLES)("%s passes under Node's own runner, with no native module and no writing", async (example) => {
  const permission = process.allowedNodeEnvironmentFlags.has('--permission') ? 'permission' : 'experimental-permission'
  const program = [`--${permission}`, '--allow-fs-read=*', '--test-reporter=tap', example]
  expect(await run([], { program })).toMatchObject({ status: 0, stdout: expect.stringMatching(/# pass [1-9]/) })
})

test('on the test bus, the testing page quotes only what those run', () => {
  const examples = EXAMPLES.map((example) => readFileSync(example, 'utf8')).join()
  const [aboutTheTestBus] = readFileSync(join(ROOT, 'docs/testing.md'), 'utf8').split('## Given, when')
  const blocks = [...aboutTheTestBus.matchAll(/```js\n(.*?)```/gs)]
  expect(blocks.length).toBeGreaterThan(3)
  for (const [, block] of blocks) expect(examples).toContain(block)
})
