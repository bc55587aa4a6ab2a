import { once } from 'node:events'
import { createServer } from 'node:http'
import { text } from 'node:stream/consumers'
import { onTestFinished } from 'vitest'

/** A title, a colour, a C1 control, a right-to-left override, and what means something to SQL, HTML or Prometheus. */
export const HOSTILE = `\u001b]0;x\u0007\u001b[31m\u009b2J\u202e'); DROP TABLE records;--<img src=x>"} 1\r\nforged: 1`

const inBase64 = (said, encoding: BufferEncoding = 'base64') => Buffer.from(said).toString(encoding)
const escaped = (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`

/** How a target may quote the values that it was sent. */
export const ECHOES = {
  json: (values) => JSON.stringify(values),
  url: (values) => encodeURIComponent(values.join(' ')),
  escapes: (values) => values.join(' ').replace(/[a-f]/g, escaped),
  base64: (values) => inBase64(values.join(' ')),
  shifted: (values) => inBase64(JSON.stringify(values), 'base64url'),
  cut: (values) => '.'.repeat(1000) + values.join(' '),
  heads: (values) => values.map((value) => `${value.slice(0, -10)}…`).join(' '),
  tails: (values) => values.map((value) => `…${value.slice(-12)}`).join(' '),
  wrapped: (values) => values.map((value) => `${value.slice(0, -12)}\n${value.slice(-12)}`).join(' '),
}

const CREDENTIALS = ['authorization', 'x-key', 'x-secret', 'webhook-signature', 'x-amz-security-token']

/** Refuses every request, quoting its credentials in the way that its event names. Only `/token` gives one. */
export const startEcho = async (token: string) => {
  const requests = []
  const server = createServer(async (request, response) => {
    const { headers, url = '' } = request
    const body = await text(request)
    const { pathname, searchParams } = new URL(url, 'http://echo')
    const isForm = pathname.endsWith('token')
    const inBody = isForm ? [...new URLSearchParams(body).values()] : [JSON.parse(body).hidden]
    const values = [...CREDENTIALS.map((name) => headers[name]), pathname, ...searchParams.values(), ...inBody].filter(
      Boolean,
    )
    const said = ECHOES[/echo\W+(\w+)/.exec(body)?.[1] ?? 'base64'](values)
    requests.push({ url, headers, body, said })
    if (pathname === '/token') return response.end(JSON.stringify({ access_token: token }))
    const message = said + HOSTILE
    response.writeHead(400, { 'x-request-id': encodeURIComponent(values.join(' ')) })
    if (isForm) response.end(JSON.stringify({ error: message }))
    else response.end(headers['x-amz-target'] ? JSON.stringify({ __type: 'Refused', message }) : message)
  })
  server.on('clientError', (_, socket) => socket.destroy())
  await once(server.listen(0, '127.0.0.1'), 'listening')
  onTestFinished(() => void server.close().closeAllConnections())
  return { host: `127.0.0.1:${server.address().port}`, requests }
}
