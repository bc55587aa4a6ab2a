// How fast a change of templates is tried on events that were imported from AWS.
import assert from 'node:assert/strict'
import { appendFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { scratchFolder } from '../rig/cleanup.js'
import { atLeast, counted, onlyIf, row } from '../rig/rows.js'
import { command } from '../rig/server.js'
import { perSecond } from '../rig/timing.js'

const FULL_SIZE = 1_000_000
const RULES = 100

const eventOf = (n) => ({
  version: '0',
  id: `00000000-0000-4000-8000-${String(n).padStart(12, '0')}`,
  'detail-type': 'Order',
  source: 'shop',
  account: '123456789012',
  time: '2026-02-01T08:00:00Z',
  region: 'eu-west-1',
  resources: [],
  detail: { kind: `kind-${n % RULES}`, total: Math.floor(n / RULES) % 10, customer: { id: n, note: 'x'.repeat(200) } },
})

/** Each event matches one rule. With a `least` above 0, every pattern changes, and loses its smallest totals. */
const templateOf = (least) => {
  const ruleOf = (n) => ({
    Type: 'AWS::Events::Rule',
    Properties: {
      EventBusName: 'shop',
      EventPattern: { source: ['shop'], detail: { kind: [`kind-${n}`], total: [{ numeric: ['>=', least] }] } },
      Targets: [{ Id: 'queue', Arn: `arn:aws:sqs:eu-west-1:123456789012:queue-${n}` }],
    },
  })
  return { Resources: Object.fromEntries(Array.from({ length: RULES }, (_, n) => [`Rule${n}`, ruleOf(n)])) }
}

export async function* whatIf(sitting) {
  const thousands = Math.ceil(sitting.sized(FULL_SIZE) / 1000)
  const count = 1000 * thousands
  const folder = scratchFolder()
  const [events, ledger, old, changed] = ['events.jsonl', 'ledger', 'old.json', 'new.json'].map((name) =>
    join(folder, name),
  )
  for (let from = 0; from < count; from += 1000)
    appendFileSync(events, Array.from({ length: 1000 }, (_, n) => `${JSON.stringify(eventOf(from + n))}\n`).join(''))
  await command(sitting, 'import', events, '--bus', 'shop', '--ledger', ledger)
  writeFileSync(old, JSON.stringify(templateOf(0)))
  writeFileSync(changed, JSON.stringify(templateOf(1)))

  const rate = await perSecond(count, async () => {
    const words = ['--template', changed, '--against', old, '--ledger', ledger, '--json']
    const { matchedBefore, noLongerDelivered } = JSON.parse(await command(sitting, 'what-if', ...words))
    assert.deepEqual([matchedBefore, noLongerDelivered], [count, count / 10])
  })
  // Below a million events, starting Node is much of the time.
  const target = onlyIf(count >= FULL_SIZE, atLeast(100_000))
  yield row(`what-if --template, on ${counted(count)} events and ${RULES} changed rules`, rate, 'events/s', target)
}
