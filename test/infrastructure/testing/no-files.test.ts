import { join } from 'node:path'
import { expect, test } from 'vitest'
import { run } from '../../e2e/processes.js'

const SPY = `
  import files from 'node:fs/promises'
  import { syncBuiltinESMExports } from 'node:module'
  const { readFile } = files
  files.readFile = (path, ...rest) => (console.log('Reads ' + path), readFile(path, ...rest))
  syncBuiltinESMExports()`

test("the clients of a test bus do not read the machine's AWS settings", async () => {
  const example = join(import.meta.dirname, '../../../docs/examples/testing/shop.test.js')
  const program = ['--import', `data:text/javascript,${encodeURIComponent(SPY)}`, '--test-reporter=tap', example]
  const { status, stdout } = await run([], { program })
  expect(status).toBe(0)
  expect(stdout).not.toMatch(/Reads .*(config|credentials)$/m)
})
