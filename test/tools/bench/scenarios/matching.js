// Matching in this process, parsing included. `PatternIndex` is the server's index.
import assert from 'node:assert/strict'
import { order } from '../rig/events.js'
import { atLeast, counted, onlyIf, row } from '../rig/rows.js'
import { perSecond } from '../rig/timing.js'
import { sum } from '../rig/usage.js'

/** Event Ruler 2.0 needs Java, so it is not run. These are its rates on this work, on the machine of docs/operating.md. */
const EVENT_RULER = { 1000: 90_000, 10_000: 27_000 }

const EVENTS = Array.from({ length: 1000 }, (_, index) => order(index * 7))

/** An exact source, and an exact, prefix, numeric or anything-but condition. `holds` says the same in code. */
const ruleOf = (index) => {
  const k = index >> 2
  const [source, low, sku] = [`shop.service${k % 50}`, (k * 37) % 997, `sku-${k % 500}`]
  const [detail, holds] = [
    [{ customer: { id: [`c-${k}`] } }, ({ customer }) => customer.id === `c-${k}`],
    [{ customer: { email: [{ prefix: `user${k}` }] } }, ({ customer }) => customer.email.startsWith(`user${k}`)],
    [{ total: [{ numeric: ['>=', low, '<', low + 10] }] }, ({ total }) => total >= low && total < low + 10],
    [
      { status: [{ 'anything-but': ['new', `s${k}`] }], items: { sku: [sku] } },
      ({ status, items }) => status !== 'new' && items.some((item) => item.sku === sku),
    ],
  ][index % 4]
  return {
    Pattern: JSON.stringify({ source: [source], detail }),
    holds: (event) => event.source === source && holds(event.detail),
  }
}

const rulesOf = (count) => Array.from({ length: count }, (_, index) => ruleOf(index))

const matchesOf = (rules) => sum(rules.map(({ holds }) => EVENTS.filter(holds).length))

export async function* matching(sitting) {
  const { compilePattern, PatternIndex } = await sitting.load('domain/index.js')
  const texts = EVENTS.map((event) => JSON.stringify(event))

  const trial = (countIn, expected) => async () => {
    const passes = sitting.sized(100)
    const rate = await perSecond(passes * texts.length, () => {
      for (let pass = 0; pass < passes; pass++) assert.equal(sum(texts.map(countIn)), expected)
    })
    return { rate }
  }
  const indexTrial = (count) => {
    const [rules, index] = [rulesOf(count), new PatternIndex()]
    rules.forEach(({ Pattern }, key) => index.set(key, compilePattern(Pattern).right))
    return trial((text) => index.matching(text).length, matchesOf(rules))
  }
  const pattern = compilePattern(ruleOf(0).Pattern).right
  const sizes = Object.keys(EVENT_RULER).map(Number)

  const [parsing, library, one, ...many] = await sitting.alternate([
    trial((text) => Number(JSON.parse(text).seq >= 0), texts.length),
    trial((text) => Number(pattern.matches(text)), matchesOf(rulesOf(1))),
    ...[1, ...sizes.map(sitting.upTo)].map(indexTrial),
  ])
  const nearParsing = atLeast(0.8, { name: 'JSON.parse', figure: parsing.rate })
  yield row('Matching 1 rule', one.rate, 'events/s', nearParsing)
  yield row('Matching 1 rule, by compilePattern', library.rate, 'events/s', nearParsing)
  yield row('  JSON.parse alone', parsing.rate, 'events/s')
  for (const [at, size] of sizes.entries()) {
    const target = onlyIf(sitting.scale >= 1, atLeast(2, { name: 'Event Ruler', figure: EVENT_RULER[size] }))
    yield row(`Matching ${counted(sitting.upTo(size))} rules`, many[at].rate, 'events/s', target)
  }
}
