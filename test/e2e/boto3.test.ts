import { execFile, spawnSync } from 'node:child_process'
import { fileURLToPath } from 'node:url'
import { promisify } from 'node:util'
import { expect, onTestFinished, test } from 'vitest'
import { startTestBus } from '../support/test-bus.js'

const EXAMPLE = fileURLToPath(new URL('../../docs/examples/first_rule.py', import.meta.url))

const HAS_BOTO3 = 'import importlib.util as u, sys; sys.exit(not u.find_spec("boto3"))'
const python = ['/usr/bin/python3', 'python3'].find((each) => spawnSync(each, ['-c', HAS_BOTO3]).status === 0)

test.skipIf(!python)("the manual's boto3 program sends one order, and explain says why not the other", async () => {
  const bodies = []
  const transport = {
    async exchange(_, body) {
      bodies.push(`${Buffer.from(body)}`)
      return { kind: 'response', status: 200, headers: {}, body: Buffer.alloc(0) }
    },
  }
  const bus = await startTestBus({ transport })
  onTestFinished(() => bus.close())
  const { stdout } = await promisify(execFile)(python, [EXAMPLE, 'https://shipping.test/orders', bus.endpoint])
  await bus.settle()

  expect(bodies).toEqual(['{"order": "A-1"}'])
  const { subscribers } = await bus.inspector.explain({ event: /A-2 (\S+)/.exec(stdout)[1] })
  expect(subscribers).toMatchObject([{ kind: 'rule', reason: expect.stringContaining('detail.total is 40') }])
})
