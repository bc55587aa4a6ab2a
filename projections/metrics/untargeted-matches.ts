import { busArnOfRule, isEnabled, type Rule } from '../../domain/aggregates/rule/state.js'
import { selectionOf } from '../../domain/aggregates/rule/subscriptions.js'
import { compiledFiltersOf, matchesSubscription } from '../../domain/delivery/subscription.js'
import { idOf, streams } from '../../domain/event-sourcing/streams.js'
import type { CompiledFilter } from '../../domain/pattern/filter.js'
import type { FilterSubject } from '../../domain/pattern/subject.js'
import { busEventsOf, subjectOf } from '../../domain/publishing/bus-event.js'
import type { Entry } from '../../domain/publishing/events.js'
import { projection } from '../projection.js'
import type { ClassicBuses } from '../resources/classic-buses.js'
import type { Rules } from '../resources/rules.js'
import type { Tables } from '../tables/tables.js'
import type { Counters } from './counters.js'

const BUS = 'bus'

const compiled = new WeakMap<Rule, CompiledFilter[]>()

const matches = (rule: Rule, entry: Entry, subject: FilterSubject): boolean => {
  const selection = selectionOf(rule)
  if (!compiled.has(rule)) compiled.set(rule, compiledFiltersOf(selection))
  return matchesSubscription(selection, compiled.get(rule)!, entry, subject)
}

/**
 * Counts the events that match a rule while it has no targets. Such a rule has no subscription, so delivery records
 * nothing of it. A bus whose enabled rules all have targets costs one lookup for each publish.
 */
export const createUntargetedMatches = (tables: Tables, counters: Counters, buses: ClassicBuses, rules: Rules) => {
  const arnsByBusId = tables.resident<string, readonly string[]>('untargeted-rules')

  return projection({
    name: 'untargeted-matches',

    on: {
      rule({ event: { arn } }) {
        const [rule, bus] = [rules.byArn(arn), buses.byArn(busArnOfRule(arn))]
        if (!bus) return
        const others = arnsByBusId.get(bus.id)?.filter((each) => each !== arn) ?? []
        const arns = rule && isEnabled(rule) && rule.targets.length === 0 ? [...others, arn] : others
        if (arns.length > 0) arnsByBusId.set(bus.id, arns)
        else arnsByBusId.delete(bus.id)
      },

      events(recorded) {
        const { event, stream, revision, timeMs } = recorded
        const untargeted = arnsByBusId.get(idOf(stream))?.map((arn) => rules.byArn(arn)!)
        if (!untargeted || event.type !== 'BusEventsPublished') return
        let targeted: Rule[] | undefined
        const counts = new Map<string, number>()
        const count = (key: string) => counts.set(key, (counts.get(key) ?? 0) + 1)
        for (const busEvent of busEventsOf(event, revision, timeMs)) {
          const subject = subjectOf(busEvent, 'LIVE')
          const takes = (rule: Rule) => matches(rule, busEvent.entry, subject)
          const matched = untargeted.filter(takes)
          if (matched.length === 0) continue
          for (const { id } of matched) count(id)
          // The bus counts an event once, and delivery counts it if a rule with targets matches it too.
          targeted ??= rules.onBus(matched[0]!.busArn).filter((rule) => isEnabled(rule) && rule.targets.length > 0)
          if (!targeted.some(takes)) count(BUS)
        }
        for (const [key, matched] of counts) counters.add(recorded, `untargeted ${key}`, { matched })
      },
    },

    /** Returns a rule's count, or without one the count of the bus's events that only such rules matched. */
    of: (busId: string, ruleId = BUS): number =>
      counters.of(streams.busEvents(busId), `untargeted ${ruleId}`).matched ?? 0,
  })
}
