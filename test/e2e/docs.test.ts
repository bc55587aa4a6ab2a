import { existsSync, readdirSync, readFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { expect, test } from 'vitest'
import { CATALOGUE } from '../../domain/catalogue.js'
import { run, scratchFolder, serve } from './processes.js'
import { startTlsReceiver } from './tls-receiver.js'

const ROOT = fileURLToPath(new URL('../..', import.meta.url))
const read = (page) => readFileSync(join(ROOT, page), 'utf8')
const PAGES = [
  'README.md',
  'domain/aggregates/subscriber/README.md',
  ...readdirSync(join(ROOT, 'docs')).flatMap((file) => (file.endsWith('.md') ? `docs/${file}` : [])),
]

test.each(PAGES)('every link in %s leads somewhere', (page) => {
  const anchorsOf = (text) =>
    [...text.matchAll(/^#+ (.*)/gm)].map(([, title]) =>
      title
        .toLowerCase()
        .replace(/[^\w -]/g, '')
        .replaceAll(' ', '-'),
    )
  const broken = [...read(page).matchAll(/\]\(([^)#:]*)(?:#([^)]*))?\)/g)].filter(([, path, anchor]) => {
    const target = path ? join(dirname(page), path) : page
    return !existsSync(join(ROOT, target)) || (anchor && !anchorsOf(read(target)).includes(anchor))
  })
  expect(broken.map(([link]) => link)).toEqual([])
})

test.each([
  ['docs/architecture.md', 40],
  ['domain/aggregates/subscriber/README.md', 10],
])('each name that %s links to is declared in that file', (page, fewest) => {
  const links = [...read(page).matchAll(/\[`(\w+)`\]\(([^)]*\.tsx?)\)/g)]
  const declares = (name) =>
    new RegExp(`(const|class|interface|type) ${name}\\b|^ +(async )?${name}\\(($|.*[^)]$)`, 'm')
  expect(links.length).toBeGreaterThan(fewest)
  const undeclared = links.filter(([, name, path]) => !declares(name).test(read(join(dirname(page), path))))
  expect(undeclared.map(([link]) => link)).toEqual([])
})

test("the README's table has every page", () => {
  const [, table] = read('README.md').split('## Documentation')
  expect(PAGES.filter((page) => page.startsWith('docs/') && !table.includes(`(${page})`))).toEqual([])
})

test.each(PAGES)('every row of a table in %s has all of its cells', (page) => {
  const cellsOf = (row) => row.split(/(?<!\\)\|/).length
  const tables = (read(page).match(/(^\|.*\n)+/gm) ?? []).map((table) => table.trimEnd().split('\n'))
  expect(tables.flatMap(([head, ...rows]) => rows.filter((row) => cellsOf(row) !== cellsOf(head)))).toEqual([])
})

test('the architecture page lists exactly the domain events of each category of stream', () => {
  const items = [...read('docs/architecture.md').matchAll(/^- \[([a-z]+)\]\(.*\n(?: {2}.*\n)*/gm)]
  const listed = items.map(([item, category]) => [category, item.match(/(?<=`)[A-Z]\w+(?=`)/g).sort()])
  const actual = Object.entries(CATALOGUE).map(([category, codec]) => [
    category,
    (codec.types ?? [codec]).map(({ name }) => name).sort(),
  ])
  expect(Object.fromEntries(listed)).toEqual(Object.fromEntries(actual))
})

test('the example program delivers what it says', async () => {
  const receiver = await startTlsReceiver()
  const { endpoint } = await serve('memory:', ['--allow-local-targets'], { env: receiver.trust })
  const { status } = await run([receiver.url, endpoint], { program: [join(ROOT, 'docs/examples/first-subscriber.js')] })
  expect(status).toBe(0)
  expect(await receiver.received(1)).toEqual(['{"order":"A-2"}'])
})

test('the output on the investigating page is what the demo prints', async () => {
  const steady = (text) =>
    text
      .replace(/[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}/g, 'ID')
      .replace(/\d{4}-\d\d-\d\dT[\d:.]+Z/g, 'TIME')
      .replace(/\d+ ms/g, 'DURATION')
  const { stdout } = await run(['demo'], { cwd: scratchFolder() })
  const blocks = [...read('docs/investigating.md').matchAll(/```console\n(.*?)```/gs)]
  expect(blocks).toHaveLength(5)
  for (const [, block] of blocks) expect(steady(stdout).replace(/^ {3}/gm, '')).toContain(steady(block))
  const [, fix] = /```json\n(.*?)```/s.exec(read('docs/investigating.md'))
  expect(stdout).toContain(JSON.stringify(JSON.parse(fix)))
})

const runModule = (code) => run([], { program: ['--input-type=module', '-e', code], cwd: ROOT })

test("the library page's examples run against the package's entry points", async () => {
  const examples = [...read('docs/library.md').matchAll(/```js\n(.*?)```/gs)]
  expect(await Promise.all(examples.map(([, code]) => runModule(code)))).toMatchObject([
    { status: 0, stdout: expect.stringMatching(/^http:\/\/127\.0\.0\.1:\d+\n$/) },
    { status: 0, stdout: expect.stringContaining('ServerStarted') },
    { status: 0, stdout: expect.stringContaining('true') },
  ])
})

test('the library refuses a setting that it does not have', async () => {
  const { stderr } = await runModule(
    "(await import('ledgerbus')).startServer({ ledger: 'memory:', port: 0, keepalive: true })",
  )
  expect(stderr).toContain('keepalive is unknown')
})
