// One real browser for each worker. Any page that breaks its policy, throws, or reaches for another host fails its test.
import { createHash, X509Certificate } from 'node:crypto'
import { existsSync } from 'node:fs'
import { delimiter, join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { certificate, CONSOLE_KEY_ID, SECRET } from './credentials.js'

const onPath = (name) => (process.env.PATH ?? '').split(delimiter).map((folder) => join(folder, name))
const executablePath =
  process.env.CHROMIUM ?? ['chromium', 'chromium-browser', 'google-chrome'].flatMap(onPath).find(existsSync)

if (!executablePath)
  process.stderr.write("Skipping the console's browser tests: there is no chromium on PATH, and CHROMIUM is not set.\n")

const UNUSED = ['gpu', 'software-rasterizer', 'quic', 'background-networking', 'component-update', 'sync']
const args = [...UNUSED.map((part) => `--disable-${part}`), '--in-process-gpu']

/** Has the browser trust the tests' own certificate, and no other that it would refuse. */
const trustArg = async () => {
  const publicKey = new X509Certificate((await certificate).cert).publicKey.export({ type: 'spki', format: 'der' })
  return `--ignore-certificate-errors-spki-list=${createHash('sha256').update(publicKey).digest('base64')}`
}

/** Runs in the page. A server with TLS has access keys, so each load signs in as a password manager would. */
const signInOverTls = ([id, secret]) => {
  if (location.protocol !== 'https:') return
  const observer = new MutationObserver(() => {
    const form = document.querySelector('.sign-in form')
    if (!form) return
    observer.disconnect()
    form.elements.id.value = id
    form.elements.secret.value = secret
    form.requestSubmit()
  })
  observer.observe(document, { subtree: true, childList: true })
}

const launch = async () => {
  const { chromium } = await import('playwright-core')
  const browser = await chromium.launch({ executablePath, args: [...args, await trustArg()] })
  const permissions = ['clipboard-read', 'clipboard-write']
  // Drawing is done in software, so it costs by the pixel.
  const context = await browser.newContext({ permissions, deviceScaleFactor: 0.25 })
  context.setDefaultTimeout(30_000)
  await context.addInitScript(signInOverTls, [CONSOLE_KEY_ID, SECRET])
  return { browser, page: await context.newPage() }
}

let launching

/** A file that installs `page.clock` must call this after its tests, because nothing else takes that clock away. */
export const closeBrowser = async () => {
  await (await launching)?.browser.close()
  launching = undefined
}

/** Test files share this module, so a fixture closes the browser. A hook would do so after the first file. */
// eslint-disable-next-line no-empty-pattern -- Vitest reads the fixtures that one needs from this pattern.
const closeAtEnd = async ({}, use) => {
  await use()
  await closeBrowser()
}

export const browserTest = test
  .extend({ closing: [closeAtEnd, { scope: 'worker', auto: true }] })
  .skipIf(!executablePath)

/** A window is costly, so the tests take turns with one. Each has its own port, and so its own origin. */
export const blankPage = async ({ viewport = { width: 1280, height: 720 }, colorScheme = 'light' } = {}) => {
  const { page } = await (launching ??= launch())
  await page.setViewportSize(viewport)
  await page.emulateMedia({ colorScheme })
  onTestFinished(async () => void (await page.removeAllListeners().goto('about:blank')))
  return page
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
  const page = await blankPage(options)
  const problems = []
  let origin
  const open = (link) => ((origin = new URL(link).origin), page.goto(link))
  page.on('pageerror', ({ message }) => problems.push(message))
  page.on('dialog', (dialog) => problems.push(`A dialog said ${dialog.message()}`))
  page.on('console', (line) => /Content Security Policy|Trusted/.test(line.text()) && problems.push(line.text()))
  page.on('request', (request) => new URL(request.url()).origin === origin || problems.push(request.url()))
  onTestFinished(() => expect(problems).toEqual([]))
  await open(url)

  const within = (name) => page.locator(regionOf(name))
  return Object.assign(page, {
    open,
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
