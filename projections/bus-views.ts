// A bus as the API shows it. These read only what they are given, so they serve for any moment in history.
import { parseArn } from '../domain/api/arn.js'
import type { Bus } from '../domain/bus/state.js'

const outline = (bus: Bus) => ({
  EventBusArn: bus.arn,
  Name: bus.name,
  Description: bus.description,
  State: bus.state,
  StateReason: bus.stateReason,
})

const configured = (bus: Bus, windowStartMs: number) => ({
  ...outline(bus),
  EncryptionConfiguration: bus.kmsKey === undefined ? undefined : { KmsKeyIdentifier: bus.kmsKey },
  StorageConfiguration: { RetentionPeriodInDays: bus.retentionDays, RetentionWindowStartTime: new Date(windowStartMs) },
})

export const createdBus = (bus: Bus) => ({ ...configured(bus, bus.createdMs), CreationTime: new Date(bus.createdMs) })

export const updatedBus = (bus: Bus, windowStartMs: number) => ({
  ...configured(bus, windowStartMs),
  LastModifiedTime: new Date(bus.modifiedMs),
})

export const describeBus = (bus: Bus, windowStartMs: number) => ({
  ...updatedBus(bus, windowStartMs),
  Description: bus.description ?? '',
  CreationTime: new Date(bus.createdMs),
})

export const busSummary = (bus: Bus) => ({
  ...outline(bus),
  CreationTime: new Date(bus.createdMs),
  LastModifiedTime: new Date(bus.modifiedMs),
  EventBusAccountId: parseArn(bus.arn).account,
})
