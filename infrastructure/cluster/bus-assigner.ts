import { opensLog, type DomainEvent } from '../../domain/catalogue.js'
import { isSending } from '../../domain/delivery/progress.js'
import { assignBuses, shareOfRate } from '../../domain/server/cluster/assignment.js'
import { isHandover, type HandoverEvent } from '../../domain/server/cluster/events.js'
import { memberOf } from '../../domain/server/cluster/members.js'
import type { RecordedEvent } from '../../domain/event-sourcing/recorded.js'
import { idOf, streams } from '../../domain/event-sourcing/streams.js'
import type { Context } from '../runtime/context.js'
import type { EffectRunner } from '../delivery/effect-runner.js'
import { recordOrFail } from '../runtime/record-or-fail.js'
import type { MakeEffectRunner } from './node.js'
import { firstCalledArn } from '../../domain/delivery/subscription.js'

const CHANGES_ASSIGNMENT: ReadonlySet<DomainEvent['type']> = new Set([
  'NodeJoined',
  'NodeLeft',
  'NodeLeaseLapsed',
  'DeliveryTakenOver',
  'DeliveryHandedBack',
] as const)

/** Takes over one node's share of the buses and hands back the rest, while that node is in the cluster. */
export class BusAssigner {
  readonly delivery: EffectRunner
  /** The buses being taken over or handed back. */
  readonly #moving = new Set<string>()
  /** The nodes that deliver to each target. */
  #senders: Map<string, Set<string | undefined>> | undefined
  #isRebalanceDue = false
  #isDraining = false

  constructor(
    private readonly context: Context,
    readonly node: string,
    private readonly name: string,
    makeRunner: MakeEffectRunner,
  ) {
    this.delivery = makeRunner({
      node,
      mayRecord: (busId) => this.#owns(busId),
      shareOfRate: (targetArn, rate) => shareOfRate(rate, this.#sendersTo(targetArn)),
    })
    this.delivery.leaseUntil(0)
    this.#rebalanceSoon()
  }

  observe(recorded: RecordedEvent<DomainEvent>): void {
    const { event, stream } = recorded
    this.delivery.observe(recorded)
    if (event.type === 'SubscriberRevisionApplied' || CHANGES_ASSIGNMENT.has(event.type)) this.#senders = undefined
    if (CHANGES_ASSIGNMENT.has(event.type) || opensLog(event)) this.#rebalanceSoon()
    // A publish may race the deletion of its bus, and retention keeps an event until some node has matched it.
    else if (event.type === 'BusEventsPublished' && this.#isDeleted(idOf(stream))) this.#rebalanceSoon()
    if (isHandover(event) && event.node === this.node)
      this.context.log.info(
        { busId: idOf(stream), node: this.node },
        event.type === 'DeliveryTakenOver' ? 'This node now delivers the bus' : 'This node has handed the bus back',
      )
  }

  drain(): void {
    this.#isDraining = true
    this.delivery.drain()
  }

  /** Hands back every bus. Call it only once every attempt is recorded. */
  async handBackAll(): Promise<void> {
    await Promise.all(this.context.projections.busIds().map((busId) => this.#handBack(busId)))
  }

  #rebalanceSoon(): void {
    if (this.#isRebalanceDue) return
    this.#isRebalanceDue = true
    this.context.clock.soon(() => {
      this.#isRebalanceDue = false
      if (!this.#isDraining && this.#isMember) this.#rebalance()
    })
  }

  #rebalance(): void {
    const { cluster, busIdsToDeliver } = this.context.projections
    const nodes = cluster.clusterMembers().map(({ node }) => node)
    const kept: string[] = []
    for (const [busId, node] of assignBuses(busIdsToDeliver(), nodes, cluster.busOwnerOf)) {
      if (this.#moving.has(busId)) continue
      if (!this.#owns(busId)) {
        if (node === this.node && cluster.busOwnerOf(busId) === undefined)
          this.#move(busId, () => this.#takeOver(busId))
      } else if (node === this.node) kept.push(busId)
      else {
        this.#moving.add(busId)
        this.delivery.release(busId, () => this.#move(busId, () => this.#handBack(busId)))
      }
    }
    this.delivery.take(kept)
  }

  #move(busId: string, record: () => Promise<void>): void {
    this.#moving.add(busId)
    this.context.inBackground('moving a bus between nodes', async () => {
      await record()
      this.#moving.delete(busId)
      this.#rebalanceSoon()
    })
  }

  #takeOver(busId: string): Promise<void> {
    const { cluster } = this.context.projections
    return this.#record(busId, () => {
      if (!this.#isMember || cluster.busOwnerOf(busId) !== undefined) return []
      const afterLapse = cluster.lastBusOwnerOf(busId) === undefined ? undefined : true
      const propagationDelayMs = this.context.settings.propagationDelayMs || undefined
      return [{ type: 'DeliveryTakenOver', node: this.node, name: this.name, afterLapse, propagationDelayMs }]
    })
  }

  #handBack(busId: string): Promise<void> {
    return this.#record(busId, () => (this.#owns(busId) ? [{ type: 'DeliveryHandedBack', node: this.node }] : []))
  }

  #record(busId: string, decide: () => HandoverEvent[]): Promise<void> {
    return recordOrFail(this.context, streams.deliveries(busId), { cause: 'lease' }, decide)
  }

  get #isMember(): boolean {
    return memberOf(this.context.projections.cluster.clusterMembers(), this.node) !== undefined
  }

  #isDeleted(busId: string): boolean {
    return this.context.projections.directory.byId(busId)?.deletedMs !== undefined
  }

  #owns(busId: string): boolean {
    return this.context.projections.cluster.busOwnerOf(busId) === this.node
  }

  #sendersTo(targetArn: string): number {
    const { cluster, deliveries } = this.context.projections
    if (!this.#senders) {
      this.#senders = new Map()
      for (const id of deliveries.subscriberIds()) {
        const subscriber = deliveries.appliedSubscription(id)
        if (!subscriber || !isSending(deliveries.progressOf(id))) continue
        // A bus that nobody holds counts as a node, since one is about to take it.
        for (const arn of [firstCalledArn(subscriber), subscriber.targetArn])
          this.#senders.set(
            arn,
            (this.#senders.get(arn) ?? new Set<string | undefined>()).add(cluster.busOwnerOf(subscriber.busId)),
          )
      }
    }
    return this.#senders.get(targetArn)?.size ?? 1
  }
}
