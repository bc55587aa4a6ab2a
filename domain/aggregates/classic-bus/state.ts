import { classicArn, parseResourceArn } from '../../aws/arn.js'
import { withoutKeys } from '../../aws/tags.js'
import { refuse, type Result } from '../../event-sourcing/refusal.js'
import type { AccountRegion } from '../../event-sourcing/streams.js'
import type { PolicyResource } from '../../policy/authorize.js'
import type { ClassicBusChange, ClassicBusSettings } from './events.js'

export const DEFAULT_BUS = 'default'

/** A day of retries fits in this, and leaves the rest of a week to investigate. */
export const DEFAULT_CLASSIC_RETENTION_DAYS = 7

export interface ClassicBus extends PolicyResource {
  readonly id: string
  readonly name: string
  readonly settings: ClassicBusSettings
  readonly retentionDays: number
  readonly createdMs: number
  readonly modifiedMs: number
}

export const classicBusArn = (home: AccountRegion, name: string): string => classicArn(home, 'event-bus', name)

/** Returns `undefined` while no bus has the stream's name. */
export const evolve = (
  bus: ClassicBus | undefined,
  event: ClassicBusChange,
  timeMs: number,
): ClassicBus | undefined => {
  if (event.type === 'ClassicBusCreated') {
    const { type, ...created } = event
    const { name } = parseResourceArn(event.arn)
    // The default bus exists before anything is recorded of it, and recording it must not change how it is described.
    const createdMs = name === DEFAULT_BUS ? 0 : timeMs
    return { ...created, name, denyBindsOwner: true, createdMs, modifiedMs: createdMs }
  }
  if (bus === undefined) throw new Error(`${event.type} was recorded for ${event.arn}, which does not exist`)
  switch (event.type) {
    case 'ClassicBusUpdated':
      return { ...bus, settings: { ...bus.settings, ...event.settings }, modifiedMs: timeMs }
    case 'ClassicBusRetentionChanged':
      return { ...bus, retentionDays: event.retentionDays }
    case 'ClassicBusTagged':
      return { ...bus, tags: { ...bus.tags, ...event.tags } }
    case 'ClassicBusUntagged':
      return { ...bus, tags: withoutKeys(bus.tags, event.keys) }
    case 'ClassicBusPolicyPut':
      return { ...bus, policies: { default: { document: event.document } }, modifiedMs: timeMs }
    case 'ClassicBusPolicyDeleted':
      return { ...bus, policies: undefined, modifiedMs: timeMs }
    case 'ClassicBusDeleted':
      return undefined
  }
}

/**
 * Stands in for a bus of which nothing is recorded: a default bus before its first write, or one that is yet to be made.
 * Its `id` is empty.
 */
export const placeholderClassicBus = (arn: string): ClassicBus =>
  evolve(
    undefined,
    { type: 'ClassicBusCreated', arn, id: '', settings: {}, tags: {}, retentionDays: DEFAULT_CLASSIC_RETENTION_DAYS },
    0,
  )!

export const classicBusNotFound = (name: string): Result<never> =>
  refuse('ResourceNotFound', `Event bus ${name} does not exist.`)
