// The steps of a story about pipes: what they are, how they are drawn, and how they are told.
import type { Dice } from '../dice.js'
import type { EventSpec, Kind } from '../story.js'

/** Each source has at most one pipe, which has its name. */
export const SOURCE_NAMES = ['inbox', 'inbox.fifo', 'clicks'] as const
export type SourceName = (typeof SOURCE_NAMES)[number]

/** Creates the pipe, or else updates it. */
export interface PutPipe {
  readonly do: 'put-pipe'
  readonly source: SourceName
  readonly target: 'hook' | 'narrow' | 'queue'
  readonly enrichment?: 'hook' | 'narrow' | 'function'
  readonly only?: Kind
  /** Gives a batch two seconds to fill. */
  readonly gathers?: boolean
  /** These are for a stream. With no `retries` there is no limit. */
  readonly retries?: number
  readonly expires?: boolean
  readonly bisects?: boolean
  readonly inParallel?: boolean
  readonly deadLetters?: boolean
}

export type PipeRequest =
  | PutPipe
  | { readonly do: 'stop-pipe' | 'start-pipe' | 'delete-pipe'; readonly source: SourceName }
  | { readonly do: 'feed'; readonly source: SourceName; readonly events: readonly EventSpec[] }
  | { readonly do: 'reshard'; readonly source: 'clicks'; readonly merges?: boolean }

export const pipeGenerators = ({ oneIn, pick, several }: Dice) => {
  const sources = oneIn(2) ? [pick(...SOURCE_NAMES, 'clicks')] : SOURCE_NAMES
  const put = (source: SourceName): PutPipe => ({
    do: 'put-pipe',
    source,
    target: pick('hook', 'narrow', 'queue', 'queue'),
    enrichment: pick(undefined, undefined, 'hook', 'narrow', 'function'),
    only: pick(undefined, undefined, 'order'),
    gathers: oneIn(4),
    ...(source === 'clicks' && {
      retries: pick(undefined, 0, 2),
      expires: oneIn(4),
      bisects: oneIn(2),
      inParallel: oneIn(3),
      deadLetters: oneIn(2),
    }),
  })
  const event = (): EventSpec => ({
    kind: pick('order', 'order', 'refund'),
    group: pick('g1', 'g2', 'g3'),
    bad: oneIn(16),
  })
  const on = (action: 'stop-pipe' | 'start-pipe' | 'delete-pipe') => (): PipeRequest => ({
    do: action,
    source: pick(...sources),
  })
  const feed = (): PipeRequest => ({ do: 'feed', source: pick(...sources), events: several(8, event) })
  const kinds: readonly (readonly [weight: number, make: () => PipeRequest])[] = [
    [4, () => put(pick(...sources))],
    [3, on('stop-pipe')],
    [4, on('start-pipe')],
    [1, on('delete-pipe')],
    [sources.includes('clicks') ? 4 : 0, () => ({ do: 'reshard', source: 'clicks', merges: oneIn(3) })],
  ]
  return { opening: sources.map(put), feed, kinds }
}

/** Returns what a step gives a pipe, for the report of a failure. */
export const settingsInWords = (step: PutPipe): (string | false | undefined)[] => [
  step.enrichment && `enriched by ${step.enrichment}`,
  step.gathers && 'in batches that wait',
  step.retries !== undefined && `${step.retries} retries`,
  step.expires && 'for a minute at most',
  step.bisects && 'bisecting',
  step.inParallel && 'in three parts of each shard',
  step.deadLetters && 'with a dead-letter queue',
]
