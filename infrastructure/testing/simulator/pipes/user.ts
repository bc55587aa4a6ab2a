import type { Client } from '../client.js'
import { DEAD_LETTER_QUEUE, RoleArn } from '../requests.js'
import type { EventSpec } from '../story.js'
import { arnOf } from '../targets.js'
import type { World } from '../world.js'
import { SOURCE_NAMES, type PipeRequest, type PutPipe, type SourceName } from './story.js'

/** A record that was put into a source. `serial` is in its contents, and rises with time. */
export interface FedRecord {
  readonly source: SourceName
  readonly serial: number
  readonly group: string
  readonly id: string
  /** Where it is, if its source is the stream. */
  readonly shardId?: string
  readonly sequenceNumber?: string
}

/** A message that keeps failing leaves its queue, so that days of waiting stay cheap. */
const QUEUE_OPTIONS = { visibilityTimeoutSeconds: 5, maxReceiveCount: 6 }

/** Only the target's template has this member, which tells its requests from those to the enrichment. */
export const FINAL = '"isFinal"'

/** Makes a story's calls on pipes, and feeds their sources. */
export class PipeUser {
  readonly fed: FedRecord[] = []

  constructor(
    private readonly world: World,
    private readonly arns: ReadonlyMap<string, string>,
  ) {}

  queue(source: Exclude<SourceName, 'clicks'>) {
    return this.world.testSources.queue(source, QUEUE_OPTIONS)
  }

  async make({ pipes }: Client, step: PipeRequest): Promise<unknown> {
    const Name = step.source
    switch (step.do) {
      case 'put-pipe': {
        const Source = (Name === 'clicks' ? this.#stream : this.queue(Name)).arn
        const created = await pipes('CreatePipe', { Name, Source, ...this.#settingsOf(step) })
        return created ?? pipes('UpdatePipe', { Name, ...this.#settingsOf(step) })
      }
      case 'stop-pipe':
        return pipes('StopPipe', { Name })
      case 'start-pipe':
        return pipes('StartPipe', { Name })
      case 'delete-pipe':
        return pipes('DeletePipe', { Name })
      case 'feed':
        return step.events.forEach((event) => this.#feed(Name, event))
      case 'reshard': {
        const [first, second] = this.#stream.openShardIds
        return step.merges && second ? this.#stream.merge(first!, second) : this.#stream.split(second ?? first!)
      }
    }
  }

  async startAll({ pipes }: Client): Promise<void> {
    for (const Name of this.fed.length > 0 ? SOURCE_NAMES : []) await pipes('StartPipe', { Name })
  }

  get #stream() {
    return this.world.testSources.stream('clicks')
  }

  #feed(source: SourceName, { kind, group = '', bad }: EventSpec): void {
    const known = { source, serial: this.fed.length, group }
    const contents = { kind, n: bad ? -1 : 1, serial: known.serial }
    if (source !== 'clicks')
      return void this.fed.push({ ...known, id: this.queue(source).send(contents, { groupId: group }) })
    const { eventID: id, ...place } = this.#stream.put(contents, group)
    this.fed.push({ ...known, id, ...place })
  }

  #settingsOf({ source, target, enrichment, only, gathers, ...stream }: PutPipe) {
    const [contents, id] = source === 'clicks' ? ['data', 'eventID'] : ['body', 'messageId']
    const batching = { MaximumBatchingWindowInSeconds: gathers ? 2 : 0 }
    const KinesisStreamParameters = {
      ...batching,
      StartingPosition: 'TRIM_HORIZON',
      MaximumRetryAttempts: stream.retries,
      MaximumRecordAgeInSeconds: stream.expires ? 60 : -1,
      OnPartialBatchItemFailure: stream.bisects ? 'AUTOMATIC_BISECT' : undefined,
      ParallelizationFactor: stream.inParallel ? 3 : 1,
      DeadLetterConfig: stream.deadLetters ? { Arn: DEAD_LETTER_QUEUE } : undefined,
    }
    const Filters = only ? [{ Pattern: JSON.stringify({ [contents]: { kind: [only] } }) }] : []
    return {
      RoleArn,
      SourceParameters: {
        FilterCriteria: { Filters },
        ...(source === 'clicks' ? { KinesisStreamParameters } : { SqsQueueParameters: batching }),
      },
      Enrichment:
        enrichment === 'function' ? arnOf('lambda', 'function:enrich') : (this.arns.get(enrichment ?? '') ?? ''),
      EnrichmentParameters: { InputTemplate: `{"${contents}": <$.${contents}>, "${id}": <$.${id}>}` },
      Target: this.arns.get(target),
      TargetParameters: { InputTemplate: `{"record": <$.${contents}>, ${FINAL}: true}` },
    }
  }
}
