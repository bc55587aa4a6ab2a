// node test/tools/faults/burst.js [LINES] [OPTION…]: `subscribe` and `publish` as processes, with a receiver that takes all.
// Any options go to `subscribe`. At its default rate, the 200,000 lines take 11 minutes.
import assert from 'node:assert/strict'
import { execFile } from 'node:child_process'
import { once } from 'node:events'
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { createServer } from 'node:http'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { fileURLToPath } from 'node:url'
import { promisify } from 'node:util'
import { verify } from './server.js'

const MAIN = fileURLToPath(new URL('../../../dist/infrastructure/cli/main.js', import.meta.url))
const POLL_MS = 5000

const [given = '200000', ...options] = process.argv.slice(2)
assert.match(given, /^[1-9]\d*$/, 'Give the number of lines first')
const count = Number(given)
const folder = mkdtempSync(join(tmpdir(), 'ledgerbus-faults-'))
const [ledger, file] = [join(folder, 'ledger'), join(folder, 'orders.jsonl')]
writeFileSync(file, Array.from({ length: count }, (_, id) => `{"id":${id}}\n`).join(''))

const arrived = new Set()
let requests = 0
const receiver = createServer((request, response) => {
  let body = ''
  request.on('data', (chunk) => (body += chunk))
  request.on('end', () => {
    requests++
    arrived.add(JSON.parse(body).id)
    response.end()
  })
})
await once(receiver.listen(0, '127.0.0.1').unref(), 'listening')

const flags = ['serve', '--json', '--ledger', ledger, '--port', '0', '--allow-local-targets']
const server = execFile(process.execPath, [MAIN, ...flags], { maxBuffer: Infinity })
process.on('exit', () => server.kill('SIGKILL'))
const { endpoint } = JSON.parse((await once(server.stdout, 'data'))[0])
const ledgerbus = async (...words) => {
  const { stdout } = await promisify(execFile)(process.execPath, [MAIN, ...words, '--endpoint', endpoint, '--json'])
  return stdout.trimEnd().split('\n').map(JSON.parse)
}

await ledgerbus('subscribe', 'orders', `http://127.0.0.1:${receiver.address().port}/hook`, ...options)
const startedMs = performance.now()
const seconds = () => ((performance.now() - startedMs) / 1000).toFixed(1)
const [{ published, warnings }] = await ledgerbus('publish', 'orders', file)
console.log(`Published ${published} lines in ${seconds()} s, with ${warnings.length} warnings.`)
for (const { message } of warnings) console.log(message)

let ends = {}
while (Object.values(ends).reduce((sum, each) => sum + each, 0) < published) {
  await sleep(POLL_MS)
  ends = (await ledgerbus('list')).find(({ kind }) => kind === 'subscriber').ends
}
console.log(
  `${arrived.size} of ${count} arrived in ${requests} requests, within ${seconds()} s. Ends: ${JSON.stringify(ends)}`,
)

server.kill('SIGTERM')
await once(server, 'close')
await verify(ledger)
rmSync(folder, { recursive: true })
assert.equal(arrived.size, count, 'Some events never arrived')
