import { parseResourceArn } from '../../aws/arn.js'
import type { ArchiveChange } from './events.js'

/** An archive's settings. Its events are in a log of its own, which has the archive's id. */
export interface Archive {
  readonly id: string
  readonly arn: string
  readonly name: string
  readonly busId: string
  readonly busArn: string
  /** The managed rule that feeds it, and that rule's target. A caller may have removed either by force. */
  readonly ruleId: string
  readonly subscriptionId: string
  readonly description?: string
  readonly pattern?: string
  /** With none, or 0, events are kept for ever. */
  readonly retentionDays?: number
  readonly kmsKey?: string
  readonly createdMs: number
}

export const evolve = (archive: Archive | undefined, event: ArchiveChange, timeMs: number): Archive | undefined => {
  switch (event.type) {
    case 'ArchiveCreated': {
      const { type, ...given } = event
      return { ...given, name: parseResourceArn(event.arn).name, createdMs: timeMs }
    }
    case 'ArchiveUpdateAccepted':
      return archive
    case 'ArchiveDescriptionChanged':
      return archive && { ...archive, description: event.description }
    case 'ArchivePatternChanged':
      return archive && { ...archive, pattern: event.pattern }
    case 'ArchiveRetentionChanged':
      return archive && { ...archive, retentionDays: event.retentionDays }
    case 'ArchiveKmsKeyChanged':
      return archive && { ...archive, kmsKey: event.kmsKey }
    case 'ArchiveDeleted':
      return undefined
  }
}
