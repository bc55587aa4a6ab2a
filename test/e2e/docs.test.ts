import { existsSync, readdirSync, readFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { expect, test } from 'vitest'
import { CATALOGUE } from '../../domain/catalogue.js'
import { run, scratchFolder, serve } from './processes.js'
import { startTlsReceiver } from './tls-receiver.js'

const ROOT = fileURLToPath(new URL('../..', import.meta.url))
const read = (page) => readFileSync(join(ROOT, page), 'utf8')
const pagesIn = (folder) =>
  readdirSync(join(ROOT, folder), { recursive: true })
    .filter((file) => file.endsWith('.md') && !file.includes('node_modules'))
    .map((file) => join(folder, file))
const PAGES = ['README.md', ...['docs', 'domain', 'projections', 'infrastructure', 'test'].flatMap(pagesIn)]

/** Returns the page's relative links, each with its target's path from the root. */
const linksIn = (page) =>
  [...read(page).matchAll(/\]\(([^)#:]*)(?:#([^)]*))?\)/g)].map(([link, path, anchor]) => ({
    link,
    target: path ? join(dirname(page), path) : page,
    anchor,
  }))

test.each(PAGES)('every link in %s leads somewhere', (page) => {
  const anchorsOf = (text) =>
    [...text.replace(/```.*?```/gs, '').matchAll(/^#+ (.*)/gm)].map(([, title]) =>
      title
        .toLowerCase()
        .replace(/[^\w -]/g, '')
        .replaceAll(' ', '-'),
    )
  const broken = linksIn(page).filter(
    ({ target, anchor }) => !existsSync(join(ROOT, target)) || (anchor && !anchorsOf(read(target)).includes(anchor)),
  )
  expect(broken.map(({ link }) => link)).toEqual([])
})

test('the pages in the package link only to files in the package', () => {
  const { files } = JSON.parse(read('package.json'))
  const isPacked = (path) => ['README.md', ...files].includes(path.split('/')[0])
  const outside = PAGES.filter(isPacked).flatMap((page) =>
    linksIn(page).flatMap(({ link, target }) => (isPacked(target) ? [] : `${page}: ${link}`)),
  )
  expect(PAGES.filter(isPacked)).toContain('docs/tour.md')
  expect(outside).toEqual([])
})

test('each name that a page links to is declared in that file', () => {
  const links = PAGES.flatMap((page) =>
    [...read(page).matchAll(/\[`(\w+)`\]\(([^)]*\.tsx?)\)/g)].map(([, name, path]) => ({
      page,
      name,
      file: join(dirname(page), path),
    })),
  )
  const declares = (name) =>
    new RegExp(`(const|class|interface|type) ${name}\\b|^ +(async )?${name}\\(($|.*[^)]$)`, 'm')
  expect(links.length).toBeGreaterThan(50)
  expect(links.filter(({ name, file }) => !declares(name).test(read(file)))).toEqual([])
})

test('the tour quotes the files that it names, apart from layout and what it marks as left out', () => {
  const squeeze = (code) => code.replace(/\s+/g, ' ').trim()
  const blocks = [...read('docs/tour.md').matchAll(/```[jt]s\n(.*?)\n(.*?)```/gs)]
  expect(blocks.length).toBeGreaterThan(5)
  for (const [, firstLine, quotation] of blocks) {
    let rest = squeeze(read(firstLine.replace('// ', '')))
    for (const part of quotation.split('// …').map(squeeze)) {
      expect(rest, firstLine).toContain(part)
      rest = rest.slice(rest.indexOf(part) + part.length)
    }
  }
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

test('the storage page lists exactly the domain events of each category of stream', () => {
  const items = [...read('docs/storage.md').matchAll(/^- \[([a-z]+)\]\(.*\n(?: {2}.*\n)*/gm)]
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

test("the library's examples run against the package's entry points", async () => {
  const examples = [
    ...read('docs/testing.md')
      .split('## The library')[1]
      .matchAll(/```js\n(.*?)```/gs),
  ]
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
