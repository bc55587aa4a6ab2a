// The plain work through a classic rule, ten events to a request, which is the most that the classic PutEvents takes.
import { accepted, createBus, RoleArn } from '../rig/bus.js'
import { EVERY_ORDER } from '../rig/events.js'
import { flatOut, forEachOf } from '../rig/load.js'
import { atLeast, rateRow } from '../rig/rows.js'
import { serve } from '../rig/server.js'
import { trialOf } from '../rig/shop.js'
import { startSink } from '../rig/sink.js'
import { EVENTS, shopTrial } from './plain.js'

const IN_TENS = { load: flatOut({ batch: 10, inFlight: 16 }) }

const entryOf = (event) => ({ Source: 'shop', DetailType: 'OrderPlaced', Detail: JSON.stringify(event) })

const putClassic = async ({ classic }, _, events) => accepted(await classic.putEvents({ Entries: events.map(entryOf) }))

const putCustom = async ({ v2 }, { EventBusArn }, events) =>
  accepted(await v2.putEvents({ EventBusArn, Entries: events.map(entryOf) }))

const InputTransformer = {
  InputPathsMap: {
    seq: '$.detail.seq',
    t: '$.detail.t',
    order: '$.detail.detail.orderId',
    email: '$.detail.detail.customer.email',
  },
  InputTemplate: '{"seq":<seq>,"t":<t>,"order":<order>,"email":<email>}',
}

/** With `rules`, each event matches one of that many, by its order's total. */
const ruleTrial =
  (sitting, { target, rules = 1, ...options } = {}) =>
  async () => {
    const sink = await startSink(options.sink)
    const server = await serve(sitting)
    const Arn = await (await createBus(server)).destination(sink.origin)
    await forEachOf(rules, async (index) => {
      const totals = Array.from({ length: 1000 }, (_, total) => total).filter((total) => total % rules === index)
      const pattern = rules === 1 ? EVERY_ORDER : { ...EVERY_ORDER, detail: { detail: { total: totals } } }
      const Name = `rule-${index}`
      await server.classic.putRule({ Name, EventPattern: JSON.stringify(pattern) })
      await server.classic.putTargets({ Rule: Name, Targets: [{ Id: 'warehouse', Arn, RoleArn, ...target }] })
    })
    return trialOf({ server, sink, put: putClassic }).warmed(sitting.sized(EVENTS), IN_TENS)
  }

export async function* rules(sitting) {
  const [subscriber, one, transformed, many] = await sitting.alternate([
    shopTrial(sitting, { put: putCustom, ...IN_TENS }),
    ruleTrial(sitting),
    ruleTrial(sitting, { target: { InputTransformer }, sink: { holding: '"order":"o-' } }),
    ruleTrial(sitting, { rules: 300 }),
  ])
  const oneRule = { name: 'one rule', figure: one.rate }
  yield rateRow('A subscriber, ten to a request', subscriber)
  yield rateRow('A rule with one target', one, atLeast(0.9, { name: 'a subscriber', figure: subscriber.rate }))
  yield rateRow('An input transformer of four fields', transformed, atLeast(0.9, oneRule))
  yield rateRow('300 rules, of which an event matches one', many, atLeast(0.8, oneRule))
}
