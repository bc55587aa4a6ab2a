import type { ArchiveSize } from '../../domain/aggregates/archive/contents.js'
import { archiveDecider } from '../../domain/aggregates/archive/decide.js'
import type { Archive } from '../../domain/aggregates/archive/state.js'
import { replayDecider } from '../../domain/aggregates/replay/decide.js'
import { isActive, type Replay, type ReplayPosition } from '../../domain/aggregates/replay/state.js'
import { streams } from '../../domain/event-sourcing/streams.js'
import { projection } from '../projection.js'
import { valuesOf, type Tables } from '../tables/tables.js'
import { createNamedResources } from './named-resources.js'

/** The archives that exist now. */
export const createArchives = (tables: Tables) => {
  const { apply, ...queries } = createNamedResources(tables, 'archives', streams.archive, archiveDecider)
  return projection({ name: 'archives', on: { archive: apply }, ...queries })
}

/** Every replay there has been. */
export const createReplays = (tables: Tables) => {
  const { apply, ...replays } = createNamedResources(tables, 'archiveReplays', streams.replay, replayDecider)
  const active = tables.resident<string, string>('active-replays')

  return projection({
    name: 'replays',

    on: {
      replay(recorded) {
        apply(recorded)
        const { id, arn } = recorded.event
        if (isActive(replays.byArn(arn)!)) active.set(id, arn)
        else active.delete(id)
      },
    },

    ...replays,
    active: (): Replay[] => valuesOf(active).map((arn) => replays.byArn(arn)!),
  })
}

const dateOf = (timeMs: number | undefined) => (timeMs === undefined ? undefined : new Date(timeMs))

/** The response to creating or updating an archive. Both take effect at once, so there is no other state. */
export const archiveReceipt = ({ arn, createdMs }: Archive) => ({
  ArchiveArn: arn,
  State: 'ENABLED',
  CreationTime: new Date(createdMs),
})

/** A row of ListArchives. */
export const summarizeArchive = (archive: Archive, size?: ArchiveSize) => ({
  ArchiveName: archive.name,
  EventSourceArn: archive.busArn,
  State: 'ENABLED',
  RetentionDays: archive.retentionDays,
  SizeBytes: size?.bytes,
  EventCount: size?.events,
  CreationTime: new Date(archive.createdMs),
})

export const describeArchive = (archive: Archive, size?: ArchiveSize) => ({
  ArchiveArn: archive.arn,
  ...summarizeArchive(archive, size),
  Description: archive.description,
  EventPattern: archive.pattern,
  KmsKeyIdentifier: archive.kmsKey,
})

/** A row of ListReplays. */
export const summarizeReplay = (replay: Replay, position?: ReplayPosition) => ({
  ReplayName: replay.name,
  EventSourceArn: replay.archiveArn,
  State: replay.state,
  StateReason: replay.reason,
  EventStartTime: new Date(replay.startMs),
  EventEndTime: new Date(replay.endMs),
  EventLastReplayedTime: dateOf(position?.timeMs),
  ReplayStartTime: new Date(replay.createdMs),
  ReplayEndTime: dateOf(replay.endedMs),
})

export const describeReplay = (replay: Replay, position?: ReplayPosition) => ({
  ReplayArn: replay.arn,
  ...summarizeReplay(replay, position),
  Description: replay.description,
  Destination: { Arn: replay.busArn, FilterArns: replay.ruleArns },
})
