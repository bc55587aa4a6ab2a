import { fileURLToPath } from 'node:url'
import { expect, test } from 'vitest'
import { jsonLines, start } from '../../e2e/processes.js'

const program = [fileURLToPath(new URL('main.js', import.meta.url))]

// These two stand for the rest: one uses the whole rig, and only the other reaches past the package's exports.
test('the benchmark runs, and leaves unjudged a target whose peers did not run', async () => {
  const args = ['delivery', 'matching', '--scale', '0.002', '--no-peers', '--json']
  const { status, stdout, stderr } = await start(args, { program }).exited

  expect(status, stdout + stderr).toBe(0)
  const [, delivery, oneRule] = jsonLines(stdout)
  expect(delivery).toMatchObject({ scenario: 'delivery', figure: expect.any(Number), verdict: 'not judged' })
  expect(oneRule).toMatchObject({ of: 'JSON.parse', verdict: oneRule.ratio >= oneRule.limit ? 'met' : 'short' })
})
