import { readFileSync } from 'node:fs'
import { expect, test } from 'vitest'
import { LAWS } from '../../../projections/laws/laws.js'

test('the page on semantics states every law as the code does, and no other', () => {
  const [stated] = readFileSync(new URL('../../../docs/semantics.md', import.meta.url), 'utf8').split('## Observations')
  const rows = [...stated.matchAll(/^\| `(.+?)` +\| (.+?) +\| (?:`(\w+)`)? *\|$/gm)]
  expect(rows.map(([, name, statement, needs]) => ({ name, statement, needs }))).toEqual(
    LAWS.map(({ name, statement, needs }) => ({ name, statement, needs })),
  )
})
