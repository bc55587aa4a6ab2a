// The endpoint to which every system delivers. It counts an event once for each path at which it arrives.
import { once } from 'node:events'
import { createServer } from 'node:http'
import { createServer as createTlsServer } from 'node:https'
import { asScript } from './processes.js'
import { nowMs, quantile } from './timing.js'

const HEAD_BYTES = 400
const PATIENCE_MS = 60_000

let phase

const expect = ({ count, from }) => {
  const patience = setTimeout(() => {
    throw new Error(`Only ${phase.latencies.length} of ${count} deliveries arrived`)
  }, PATIENCE_MS)
  phase = { count, from, patience, seen: new Map(), latencies: [], connections: 0 }
  return 'expecting'
}

const record = (path, head) => {
  // Binary data arrives as a JSON string of its Base64.
  const [, seq, sentMs] = /"seq":(\d+),"t":([\d.]+)/.exec(head[0] === '"' ? Buffer.from(head, 'base64') : head)
  const { count, from, patience, seen, latencies, connections } = phase
  if (!seen.has(path)) seen.set(path, new Set())
  if (seq < from || seen.get(path).has(+seq)) return
  seen.get(path).add(+seq)
  const lastMs = nowMs()
  if (latencies.push(lastMs - sentMs) % 100 === 0) patience.refresh()
  if (latencies.length !== count) return
  clearTimeout(patience)
  process.send({ lastMs, connections, p50: quantile(latencies, 0.5), p99: quantile(latencies, 0.99) })
}

await asScript(async ({ tls, delayMs, holding }) => {
  const take = (request, response) => {
    if (request.url === '/dead') return request.socket.resetAndDestroy()
    if (request.url === '/failing') return response.writeHead(503).end()
    let head = ''
    const answer = () => {
      if (holding && !head.includes(holding)) throw new Error(`A delivery lacks ${holding}`)
      response.end()
      record(request.url, head)
    }
    request.on('data', (chunk) => head.length < HEAD_BYTES && (head += chunk.toString('latin1', 0, HEAD_BYTES)))
    request.on('end', delayMs ? () => setTimeout(answer, delayMs) : answer)
  }
  const options = { keepAliveTimeout: 60_000, ...tls }
  const server = (tls ? createTlsServer : createServer)(options, take).on(
    'connection',
    () => phase && phase.connections++,
  )
  await once(server.listen({ port: 0, host: '127.0.0.1', backlog: 4096 }), 'listening')
  return { greeting: `${tls ? 'https' : 'http'}://127.0.0.1:${server.address().port}`, answer: expect }
})
