// A connection for each delivery, as on AWS.
import assert from 'node:assert/strict'
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { generate } from 'selfsigned'
import { scratchFolder } from '../rig/cleanup.js'
import { startScript } from '../rig/processes.js'
import { atLeast, rateRow } from '../rig/rows.js'
import { startSink } from '../rig/sink.js'
import { createTrial } from '../rig/trial.js'
import { shopTrial } from './plain.js'

/** Both senders come to trust the certificate in the same way. */
const certify = async () => {
  const { cert, private: key } = await generate([{ name: 'commonName', value: 'ledgerbus bench' }], {
    keyType: 'ec',
    algorithm: 'sha256',
    extensions: [{ name: 'subjectAltName', altNames: [{ type: 7, ip: '127.0.0.1' }] }],
  })
  const file = join(scratchFolder(), 'sink.pem')
  writeFileSync(file, cert)
  return { tls: { cert, key }, env: { NODE_EXTRA_CA_CERTS: file } }
}

const bareTrial =
  (count, { tls, env }) =>
  async () => {
    const sink = await startSink({ tls })
    const { pid, ask } = await startScript(
      new URL('../rig/bare-script.js', import.meta.url),
      { origin: sink.origin },
      env,
    )
    // It makes its own events, so the trial is told only to count them.
    const load = (events, count) => (count(events), ask(events))
    const trial = createTrial({ sink, pids: [pid], publish() {}, isSettled: () => true })
    return trial.warmed(count, { load, eventOf() {} })
  }

export async function* close(sitting) {
  for (const { scheme, events, tls, env } of [
    { scheme: 'HTTP', events: 6000 },
    { scheme: 'HTTPS', events: 1000, ...(await certify()) },
  ]) {
    const count = sitting.sized(events)
    const [ours, bare] = await sitting.alternate([
      shopTrial(sitting, { sink: { tls }, server: { settings: { keepAlive: false }, env } }, events),
      bareTrial(count, { tls, env }),
    ])
    // undici may open a connection before it has a request for it.
    for (const { connections } of [ours, bare]) assert(connections > count / 2, 'Connections were reused')
    yield rateRow(`Connection: close, ${scheme}`, ours, atLeast(0.75, { name: 'bare undici', figure: bare.rate }))
    yield rateRow('  bare undici', bare)
  }
}
