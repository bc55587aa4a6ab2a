import * as E from 'fp-ts/lib/Either.js'
import { minuteOf } from '../../domain/aggregates/archive/contents.js'
import { replayDecider, type ReplayCommand } from '../../domain/aggregates/replay/decide.js'
import { covers, submitReplayed } from '../../domain/aggregates/replay/replayed-events.js'
import { isActive, type Replay } from '../../domain/aggregates/replay/state.js'
import { parseArn, parseResourceArn } from '../../domain/aws/arn.js'
import { isIn } from '../../domain/catalogue.js'
import type { EventMetadata } from '../../domain/event-sourcing/recorded.js'
import { streams, type AccountRegion } from '../../domain/event-sourcing/streams.js'
import { publishOwn } from '../../domain/publishing/publish.js'
import { revisionOf } from '../../domain/publishing/sequence.js'
import type { Submission } from '../../domain/publishing/submission.js'
import type { ArchivePlace } from '../../projections/delivery/archive-contents.js'
import { busEventsIn } from '../../projections/queries/readers/bus-events.js'
import type { EventStore } from '../storage/event-store/event-store.js'
import { readChecked } from '../storage/event-store/reading.js'
import { DamagedRecord, fromRecord } from '../storage/event-store/record-format.js'
import type { Context } from './context.js'
import { execute } from './execute.js'
import { recordOrFail } from './record-or-fail.js'

/** One step of a replay reads this much at most, besides the record that takes it over the limit. */
const STEP = { records: 100, events: 1000, bytes: 2 ** 20 }

const ORIGIN = { cause: 'replay' }

/** Runs a command on the replay with that name. */
export const onReplay = (
  context: Context,
  origin: EventMetadata,
  home: AccountRegion,
  name: string,
  command: () => ReplayCommand,
) =>
  execute(context, origin, {
    decider: replayDecider,
    stream: streams.replay(home, name),
    load: () => E.right(context.projections.replays.byName(home, name)),
    command: () => E.right(command()),
  })

/**
 * Moves active replays on, one bounded step at a time. Only the leader does this, but nothing depends on there being
 * just one: a step is appended only if the replay is still where the step found it.
 */
export class Replays {
  #active: readonly Replay[] = []
  /** The ids of the replays that have a step due or under way. */
  readonly #stepping = new Set<string>()
  /** How far each has read. It is ahead of what was published where records had nothing for the replay. */
  readonly #readTo = new Map<string, ArchivePlace>()

  constructor(
    private readonly context: Context,
    private readonly store: EventStore,
    private readonly isLeader: () => boolean,
  ) {}

  start(): void {
    const { replays } = this.context.projections
    this.#active = replays.active()
    // Almost any record may be what a replay waits for: a delivery to its archive, a deletion or a change of leader.
    this.context.onRecorded((recorded) => {
      if (isIn('replay', recorded)) this.#active = replays.active()
      this.#scheduleSteps()
    })
    this.#scheduleSteps()
  }

  #scheduleSteps(): void {
    const { clock, settings } = this.context
    for (const replay of this.#active) {
      if (this.#stepping.has(replay.id) || !this.isLeader() || this.#awaitsArchive(replay)) continue
      this.#stepping.add(replay.id)
      clock.at(replay.state === 'STARTING' ? replay.createdMs + settings.busTransitionMs : 0, () =>
        this.context.inBackground(`replaying ${replay.arn}`, async () => {
          await this.#step(replay.arn)
          this.#stepping.delete(replay.id)
          this.#active = this.context.projections.replays.active()
          this.#scheduleSteps()
        }),
      )
    }
  }

  #archiveOf({ archiveArn, archiveId }: Replay) {
    const archive = this.context.projections.archives.byArn(archiveArn)
    return archive?.id === archiveId ? archive : undefined
  }

  /** Tells whether events that were published before the replay may still be on their way to its archive. */
  #awaitsArchive(replay: Replay): boolean {
    const { deliveries } = this.context.projections
    const archive = replay.state === 'STARTING' && this.#archiveOf(replay)
    if (!archive || deliveries.busIdOf(archive.subscriptionId) === undefined) return false
    const below = replay.beforeSequence
    return (
      deliveries.matchedBeforeSequence(archive.busId) < below ||
      !deliveries.openWithin(archive.subscriptionId, { from: 0, below }).next().done
    )
  }

  #whyFailed(replay: Replay): string | undefined {
    const deleted = (kind: string, arn: string) => `${kind} ${parseResourceArn(arn).name} was deleted.`
    if (!this.#archiveOf(replay)) return deleted('Archive', replay.archiveArn)
    const hasBus = this.context.projections.classicBuses.byArn(replay.busArn)?.id === replay.busId
    return hasBus ? undefined : deleted('Event bus', replay.busArn)
  }

  async #step(arn: string): Promise<void> {
    await this.context.catchUp()
    const replay = this.context.projections.replays.byArn(arn)!
    const command = isActive(replay) && (await this.#advance(replay))
    if (!command) return
    this.#readTo.delete(replay.id)
    const recorded = await onReplay(this.context, ORIGIN, parseArn(arn), replay.name, () => command)
    if (E.isLeft(recorded)) throw new Error(recorded.left.message)
  }

  /** Publishes the replay's next events, or returns the command that changes its state. */
  async #advance(replay: Replay): Promise<ReplayCommand | undefined> {
    const failure = this.#whyFailed(replay)
    if (failure || replay.state === 'CANCELLING') return { type: 'End', failure }
    if (replay.state === 'STARTING') return { type: 'Run' }
    try {
      return (await this.#publishNext(replay)) ? undefined : { type: 'End' }
    } catch (err) {
      if (!(err instanceof DamagedRecord)) throw err
      this.context.log.error({ err, replayArn: replay.arn }, 'A replay failed on a damaged record of its archive')
      return { type: 'End', failure: 'A record of the archive is damaged.' }
    }
  }

  /** Resolves with false if there was nothing left to read. */
  async #publishNext(replay: Replay): Promise<boolean> {
    const { projections, random } = this.context
    const position = projections.sourcePositions.ofReplay(replay)
    const published = position && { minute: minuteOf(position.timeMs), revision: revisionOf(position.sequence) }
    const { requests, last } = await this.#read(replay, later(published, this.#readTo.get(replay.id)))
    if (!last) return false

    let isCurrent = false
    await recordOrFail(this.context, streams.busEvents(replay.busId), ORIGIN, (nowMs) => {
      isCurrent =
        projections.sourcePositions.ofReplay(replay)?.events === position?.events &&
        projections.replays.byArn(replay.arn)?.state === 'RUNNING' &&
        !this.#whyFailed(replay)
      const publisher = { account: parseArn(replay.arn).account, nowMs, uuid: () => random.uuid() }
      return isCurrent ? requests.flatMap((submissions) => publishOwn(submissions, publisher)) : []
    })
    if (isCurrent) this.#readTo.set(replay.id, last)
    return true
  }

  async #read(replay: Replay, after: ArchivePlace | undefined) {
    const { clock, projections } = this.context
    const { archiveId } = replay
    const retained = { sinceMs: projections.retentionWindowStartMs(archiveId, clock.nowMs()) }
    const requests: Submission[][] = []
    let last: ArchivePlace | undefined
    let [events, bytes] = [0, 0]
    const addressBytes = replay.ruleArns?.join().length ?? 0
    for (const place of projections.archiveContents.placesAfter(archiveId, replay, after, STEP.records)) {
      if (events >= STEP.events || bytes >= STEP.bytes) break
      last = place
      const [record] = await readChecked(this.store, streams.busEvents(archiveId), place.revision, 1)
      // Retention may have just dropped the record, and then a later one is read.
      const busEvents = record?.revision === place.revision ? busEventsIn(fromRecord(record), retained) : []
      requests.push(busEvents.filter((each) => covers(replay, each)).map((each) => submitReplayed(replay, each)))
      events += busEvents.length
      for (const { payload } of busEvents) bytes += payload.length + addressBytes
    }
    return { requests, last }
  }
}

const later = (a: ArchivePlace | undefined, b: ArchivePlace | undefined): ArchivePlace | undefined =>
  !a || (b && (b.minute - a.minute || b.revision - a.revision) > 0) ? b : a
