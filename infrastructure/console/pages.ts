// Serves the console's files and its permission check. The files hold nothing of the ledger, so they need no access
// key, and a link from any site works.
import { readFile } from 'node:fs/promises'
import type { RefusalCode } from '../../domain/event-sourcing/refusal.js'
import { statusOf } from '../api/aws/protocols.js'
import { isAt, plainText, type Endpoint } from '../api/endpoint.js'
import type { WireResponse } from '../api/wire.js'
import { PERMISSION_PATH, type Mode, type Permission } from './mode.js'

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
    // The page is useless without its script, so it also reports a script that has not been built.
    return readFile(new URL(`assets/${name || 'console.js'}`, import.meta.url)).then(
      (body) => (name ? file(type, body) : file('text/html', Buffer.from(pageFor(mode)))),
      () => NOT_BUILT,
    )
  },
})

/** AWS's wording is meant for an SDK's user, and this is read by someone at a sign-in form. */
const IN_PLAIN_WORDS: Partial<Record<RefusalCode, string>> = {
  UnrecognizedClient: "This server has no access key with that id. The ids are in the server's setting accessKeys.",
  InvalidSignature: 'That is not the secret of this access key. Check that it was pasted whole, with nothing added.',
}

/** Tells the page what its access key may do, so that it offers nothing that would be refused. */
export const consolePermission: Endpoint = {
  takes: isAt(PERMISSION_PATH),
  needsCaller: true,
  bodyBytesMax: 0,
  refusal: ({ code, message }) => plainText(statusOf(code), IN_PLAIN_WORDS[code] ?? message),
  answer: (_, { readOnly }) => plainText(200, (readOnly ? 'read' : 'write') satisfies Permission),
}
