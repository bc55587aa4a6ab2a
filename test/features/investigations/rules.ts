import { collect } from '../../../infrastructure/queries/inspector.js'
import { ROLE, startScene } from '../../support/scene.js'

export const EVENTS = 'arn:aws:events:us-east-1:000000000000'
export const paying = (pattern = { status: ['paid'] }) => JSON.stringify({ source: ['shop'], detail: pattern })

/** A scene that also has the classic bus `shop`. Its helpers act on that bus unless they are given another. */
export const startRules = async (options = {}) => {
  const scene = await startScene(options)
  const EventBusName = 'shop'
  await scene.classic.createEventBus({ Name: EventBusName })
  const helpers = {
    target: (Id, members = {}) => ({ Id, Arn: scene.TargetArn, RoleArn: ROLE, ...members }),
    putRule: (Name, members = {}) => scene.classic.putRule({ Name, EventBusName, EventPattern: paying(), ...members }),
    putTargets: (Rule, Targets, bus = EventBusName) => scene.classic.putTargets({ Rule, EventBusName: bus, Targets }),
    removeTargets: (Rule, ...Ids) => scene.classic.removeTargets({ Rule, EventBusName, Ids }),

    /** Makes a rule that has a target for each of `ids`. */
    async rule(Name, ids = ['hook'], members = {}) {
      const { RuleArn } = await helpers.putRule(Name, members)
      const targets = ids.map((id) => helpers.target(id))
      if (ids.length > 0) await helpers.putTargets(Name, targets, members.EventBusName)
      return RuleArn
    },

    /** Publishes one event, lets it settle, and returns its id. */
    async send(detail = { status: 'paid' }, bus = EventBusName) {
      const entry = { EventBusName: bus, Source: 'shop', DetailType: 'Order', Detail: JSON.stringify(detail) }
      const { Entries } = await scene.classic.putEvents({ Entries: [entry] })
      await scene.settle()
      return Entries[0].EventId
    },

    explain: (event, members = {}) => scene.inspector.explain({ event, ...members }),
    outcome: async (event, subscriber) => (await helpers.explain(event, { subscriber })).subscribers[0],
    rows: (query, request = {}) => collect(scene.inspector[query](request)),
  }
  return Object.assign(scene, helpers)
}

/** The text that a command prints for those lines. */
export const printed = (lines) =>
  lines
    .map((line) =>
      [line]
        .flat()
        .map((part) => part.text ?? part)
        .join(''),
    )
    .join('\n')
