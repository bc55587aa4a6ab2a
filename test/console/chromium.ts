// One real browser for a file's tests. Any page that breaks its policy, throws, or reaches for another host fails its test.
import { existsSync } from 'node:fs'
import { delimiter, join } from 'node:path'
import { afterAll, expect, onTestFinished, test } from 'vitest'

const onPath = (name) => (process.env.PATH ?? '').split(delimiter).map((folder) => join(folder, name))
const executablePath =
  process.env.CHROMIUM ?? ['chromium', 'chromium-browser', 'google-chrome'].flatMap(onPath).find(existsSync)

if (!executablePath)
  process.stderr.write("Skipping the console's browser tests: there is no chromium on PATH, and CHROMIUM is not set.\n")

export const browserTest = test.skipIf(!executablePath)

const UNUSED = ['gpu', 'software-rasterizer', 'quic', 'background-networking', 'component-update', 'sync']
const args = [...UNUSED.map((part) => `--disable-${part}`), '--in-process-gpu', '--disable-smooth-scrolling']

let launching
afterAll(async () => (await launching)?.close())

export const newPage = async (options = {}) => {
  launching ??= import('playwright-core').then(({ chromium }) => chromium.launch({ executablePath, args }))
  const permissions = ['clipboard-read', 'clipboard-write']
  // Drawing is done in software, so it costs by the pixel.
  const context = await (await launching).newContext({ permissions, deviceScaleFactor: 0.25, ...options })
  onTestFinished(() => context.close())
  context.setDefaultTimeout(30_000)
  return context.newPage()
}

/** Runs in the page. Gives the text once it fits or time is up, and looks only when the page has changed. */
const textOnceItFits = ([words, selector, timeoutMs]) =>
  new Promise((resolve) => {
    const look = (isLast) => {
      const text = document.querySelector(selector)?.innerText.replace(/\s+/g, ' ') ?? ''
      if (!isLast && !(typeof words === 'string' ? text.includes(words) : words.test(text))) return
      observer.disconnect()
      resolve(text)
    }
    const observer = new MutationObserver(() => look(false))
    observer.observe(document, { subtree: true, childList: true, characterData: true, attributes: true })
    setTimeout(look, timeoutMs, true)
    look(false)
  })

const regionOf = (name) => (name ? `section[aria-label=${JSON.stringify(name)}]` : 'main')

export const openConsole = async (url, options = {}) => {
  const page = await newPage(options)
  const problems = []
  page.on('pageerror', ({ message }) => problems.push(message))
  page.on('dialog', (dialog) => problems.push(`A dialog said ${dialog.message()}`))
  page.on('console', (line) => /Content Security Policy|Trusted/.test(line.text()) && problems.push(line.text()))
  page.on('request', (request) => new URL(request.url()).origin === new URL(url).origin || problems.push(request.url()))
  onTestFinished(() => expect(problems).toEqual([]))
  await page.goto(url)

  const within = (name) => page.locator(regionOf(name))
  return Object.assign(page, {
    within,
    follow: (name, region) => within(region).getByRole('link', { name }).first().click(),
    press: (name) => page.getByRole('button', { name, exact: true }).click(),
    tab: (name) => page.getByRole('navigation', { name: 'Views' }).getByRole('link', { name }).click(),
    copied: async (name) => (await page.press(name), page.evaluate(() => navigator.clipboard.readText())),

    /** Waits until the page, or one region of it, reads like this. Runs of white space count as one space. */
    shows: async (words, region) =>
      expect(await page.evaluate(textOnceItFits, [words, regionOf(region), 30_000])).toMatch(words),
  })
}
