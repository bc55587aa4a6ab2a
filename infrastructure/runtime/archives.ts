// What the server does for archives: it keeps their managed rules in line, and stores what those rules match.
import * as E from 'fp-ts/lib/Either.js'
import { archiveEvents } from '../../domain/aggregates/archive/contents.js'
import { nextRuleCommand } from '../../domain/aggregates/archive/managed-rule.js'
import type { Archive } from '../../domain/aggregates/archive/state.js'
import { archiveNameOf, managedRuleName } from '../../domain/aggregates/rule/archive-feed.js'
import { ruleDecider } from '../../domain/aggregates/rule/decide.js'
import { ruleStream } from '../../domain/aggregates/rule/state.js'
import { parseArn } from '../../domain/aws/arn.js'
import type { Subscription } from '../../domain/delivery/subscription.js'
import type { EventMetadata } from '../../domain/event-sourcing/recorded.js'
import { streams } from '../../domain/event-sourcing/streams.js'
import type { BusEvent } from '../../domain/publishing/bus-event.js'
import type { AttemptResult } from '../../domain/targets/attempt-result.js'
import { capabilitiesOf } from '../../domain/targets/target-types.js'
import { classicCommands } from './classic-commands.js'
import type { Context } from './context.js'
import { recordOrFail } from './record-or-fail.js'

/** An archive that exists or once did. */
type Named = Pick<Archive, 'name' | 'busArn'>

/** Makes, changes or removes an archive's managed rule, so that it agrees with the archive as that is now. */
export const alignManagedRule = async (context: Context, origin: EventMetadata, { name, busArn }: Named) => {
  const { archives, classicBuses, directory, rules } = context.projections
  const rule = () => rules.byName(busArn, managedRuleName(name))
  const nextCommand = () => {
    const archive = archives.byName(parseArn(busArn), name)
    const isOnBus = archive?.busId === classicBuses.byArn(busArn)?.id
    return nextRuleCommand(isOnBus ? archive : undefined, rule(), (id) => directory.byId(id) !== undefined)
  }
  const decide = () => {
    const command = nextCommand()
    return command ? ruleDecider.decide(command, rule()) : E.right([])
  }
  while (nextCommand()) {
    const recorded = await classicCommands(context).withRulesLocked(busArn, () =>
      context.transact(ruleStream(busArn, managedRuleName(name)), origin, decide),
    )
    if (E.isLeft(recorded)) throw new Error(recorded.left.message)
  }
}

/** Finishes whatever a crash left undone between any archive and its rule. */
export const alignManagedRules = async (context: Context): Promise<void> => {
  const { archives, rules } = context.projections
  const managed = rules.all().flatMap((rule): Named[] => {
    const name = archiveNameOf(rule)
    return name === undefined ? [] : [{ name, busArn: rule.busArn }]
  })
  for (const archive of [...managed, ...archives.all()]) await alignManagedRule(context, { cause: 'server' }, archive)
}

/**
 * Stores what an archive's rule matched. It has no failure to report: if the ledger cannot be written it rejects, and
 * delivery tries again without using an attempt. Once the archive is deleted, it stores nothing.
 */
export const storeInArchive = async (
  context: Context,
  feed: Subscription,
  busEvents: readonly BusEvent[],
): Promise<AttemptResult[]> => {
  const { archives, archiveContents } = context.projections
  const { id, subscriptionId } = archives.byArn(feed.targetArn) ?? {}
  if (id !== undefined && subscriptionId === feed.id)
    await recordOrFail(context, streams.busEvents(id), { cause: 'archiving' }, () =>
      archives.byArn(feed.targetArn)?.id === id
        ? archiveEvents(busEvents, (eventId) => archiveContents.sequenceOf(id, eventId) !== undefined)
        : [],
    )
  const request = { method: capabilitiesOf(feed.targetArn).operation, url: feed.targetArn, headers: [] }
  return busEvents.map(() => ({ request }))
}
