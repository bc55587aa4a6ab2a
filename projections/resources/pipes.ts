import type { PipeChange } from '../../domain/aggregates/pipe/events.js'
import type { ListPipesRequest } from '../../domain/aggregates/pipe/requests.js'
import { evolve, type Pipe } from '../../domain/aggregates/pipe/state.js'
import type { RecordedEvent } from '../../domain/event-sourcing/recorded.js'
import { idOf, streams, type AccountRegion } from '../../domain/event-sourcing/streams.js'
import { evolveCheckpoints, type ShardCheckpoint } from '../../domain/pipes/checkpoints.js'
import { projection } from '../projection.js'
import { page } from '../tables/page.js'
import { startingWith, valuesOf, type Tables } from '../tables/tables.js'

export interface Checkpoints {
  readonly shards: readonly ShardCheckpoint[]
  /** The revision of the last record that lists every shard. Those before it are not needed. */
  readonly snapshotRevision: number
}

const NO_CHECKPOINTS: Checkpoints = { shards: [], snapshotRevision: 0 }

/** The pipes that exist now, and their checkpoints. `onChanged` is given the pipe as each domain event leaves it. */
export const createPipes = (tables: Tables, onChanged: (recorded: RecordedEvent<PipeChange>, pipe: Pipe) => void) => {
  const pipes = tables.resident<string, Pipe>('pipes')
  // A stream's name ends in the pipe's, so this table is in order of name within each account and region.
  const idsByStream = tables.resident<string, string>('pipesByName')
  const checkpoints = tables.resident<string, Checkpoints>('pipe-checkpoints')

  const checkpointsOf = (id: string): Checkpoints => checkpoints.get(id) ?? NO_CHECKPOINTS

  return projection({
    name: 'pipes',

    on: {
      pipe(recorded) {
        const { stream, event, timeMs } = recorded
        const pipe = evolve(pipes.get(event.id), event, timeMs)
        if (pipe.deleted) {
          pipes.delete(pipe.id)
          idsByStream.delete(stream)
          checkpoints.delete(pipe.id)
        } else {
          pipes.set(pipe.id, pipe)
          idsByStream.set(stream, pipe.id)
        }
        onChanged(recorded, pipe)
      },

      checkpoints({ stream, event, revision }) {
        const id = idOf(stream)
        const { shards, snapshotRevision } = checkpointsOf(id)
        if (!pipes.get(id)) return
        checkpoints.set(id, {
          shards: evolveCheckpoints(shards, event),
          snapshotRevision: event.isSnapshot ? revision : snapshotRevision,
        })
      },
    },

    byId: (id: string): Pipe | undefined => pipes.get(id),
    byName: (home: AccountRegion, name: string) => pipes.get(idsByStream.get(streams.pipe(home, name)) ?? ''),
    all: (): Pipe[] => valuesOf(pipes),
    count: (home: AccountRegion): number => idsByStream.scan(startingWith(streams.pipe(home, ''))).length,
    checkpointsOf,

    list(home: AccountRegion, { NamePrefix = '', NextToken: token, Limit: size, ...filters }: ListPipesRequest) {
      const { DesiredState, CurrentState, SourcePrefix = '', TargetPrefix = '' } = filters
      const query = [DesiredState, CurrentState, SourcePrefix, TargetPrefix]
      const isListed = ({ desiredState, currentState, settings }: Pipe): boolean =>
        desiredState === (DesiredState ?? desiredState) &&
        currentState === (CurrentState ?? currentState) &&
        settings.Source.startsWith(SourcePrefix) &&
        settings.Target.startsWith(TargetPrefix)
      const request = { prefix: streams.pipe(home, NamePrefix), query, token, size, badToken: 'Validation' } as const
      return page(idsByStream, request, (id) => [pipes.get(id)!].find(isListed))
    },
  })
}

/** The answer to every change. */
export const summarizePipe = (pipe: Pipe) => ({
  Arn: pipe.arn,
  Name: pipe.name,
  DesiredState: pipe.desiredState,
  CurrentState: pipe.currentState,
  CreationTime: new Date(pipe.createdMs),
  LastModifiedTime: new Date(pipe.modifiedMs),
})

/** A row of ListPipes. */
export const listedPipe = (pipe: Pipe) => {
  const { Source, Enrichment, Target } = pipe.settings
  return { ...summarizePipe(pipe), StateReason: pipe.stateReason, Source, Enrichment, Target }
}

export const describePipe = (pipe: Pipe) => ({ ...listedPipe(pipe), ...pipe.settings, Tags: pipe.tags })
