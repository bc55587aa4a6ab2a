// The console's own files. They hold nothing of the ledger, so anyone may have them, and a link from any site works.
import { readFile } from 'node:fs/promises'
import { plainText, type Endpoint } from '../api/endpoint.js'
import type { WireResponse } from '../api/wire.js'
import type { Mode } from './mode.js'

export const CONSOLE_PATH = '/console/'

const ASSET_TYPES = new Map([
  ['console.js', 'text/javascript'],
  ['console.css', 'text/css'],
  ['icon.svg', 'image/svg+xml'],
  ['licences.txt', 'text/plain'],
])

const POLICY = [
  "default-src 'none'",
  "script-src 'self'",
  "style-src 'self'",
  "img-src 'self'",
  "connect-src 'self'",
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
  // With no policy to make trusted HTML, the browser refuses to turn any text into markup.
  "require-trusted-types-for 'script'",
  "trusted-types 'none'",
].join('; ')

const file = (type: string, body: Buffer): WireResponse => ({
  status: 200,
  headers: {
    'content-type': `${type}; charset=utf-8`,
    'content-length': body.length,
    'content-security-policy': POLICY,
    'cache-control': 'no-cache',
    'cross-origin-opener-policy': 'same-origin',
    'cross-origin-resource-policy': 'same-origin',
    'x-content-type-options': 'nosniff',
  },
  body,
})

const pageFor = (mode: Mode): string => `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>ledgerbus</title>
<link rel="icon" href="icon.svg">
<link rel="stylesheet" href="console.css">
<script type="module" src="console.js"></script>
<body data-mode="${mode}"><noscript>The console needs JavaScript.</noscript></body>
</html>
`

const NOT_BUILT = plainText(503, 'The console has not been built. Run "npm run build".')

const pathnameOf = (path: string): string => path.split('?', 1)[0] ?? ''

export const consolePages = (mode: Mode): Endpoint => ({
  takes: ({ method, path }) =>
    (method === 'GET' || method === 'HEAD') && /^\/(console(\/.*)?)?$/.test(pathnameOf(path)),
  needsCaller: false,
  bodyBytesMax: 0,
  answer({ path }) {
    if (!path.startsWith(CONSOLE_PATH))
      return { status: 302, headers: { location: CONSOLE_PATH }, body: Buffer.alloc(0) }
    const name = pathnameOf(path).slice(CONSOLE_PATH.length)
    const type = ASSET_TYPES.get(name || 'console.js')
    if (!type) return plainText(404, `The console is at ${CONSOLE_PATH}`)
    // The page is no use without its script, so it too says if that is missing.
    return readFile(new URL(`assets/${name || 'console.js'}`, import.meta.url)).then(
      (body) => (name ? file(type, body) : file('text/html', Buffer.from(pageFor(mode)))),
      () => NOT_BUILT,
    )
  },
})
