import { readFileSync } from 'node:fs'
import { fileURLToPath } from 'node:url'
import { expect, test } from 'vitest'
import { run } from '../../../e2e/processes.js'

test("the testing page's examples of given and the arbitraries hold against the built package", async () => {
  const root = new URL('../../../..', import.meta.url)
  const [, sections] = readFileSync(new URL('docs/testing.md', root), 'utf8').split(/## Given, when|## The simulator/)
  const examples = [...sections.matchAll(/```js\n(.*?)```/gs)]
  const runModule = ([, code]) => run([], { program: ['--input-type=module', '-e', code], cwd: fileURLToPath(root) })
  expect(await Promise.all(examples.map(runModule))).toMatchObject(Array(3).fill({ status: 0, stderr: '' }))
})
