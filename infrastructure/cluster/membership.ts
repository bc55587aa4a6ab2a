import type { NodeEvent } from '../../domain/server/cluster/events.js'
import {
  holderOfLock,
  isAnyOverdue,
  memberOf,
  renew,
  renewalPauseMs,
  type ClusterMembers,
} from '../../domain/server/cluster/members.js'
import { streams } from '../../domain/event-sourcing/streams.js'
import type { Clock } from '../support/clock.js'
import type { Context } from '../runtime/context.js'
import type { LedgerFollower } from '../runtime/ledger-follower.js'
import { recordOrFail } from '../runtime/record-or-fail.js'
import { createKeyedMutex } from '../support/keyed-mutex.js'

/** The longest wait for another node, as a share of a lease. It is short because that node may be dead. */
const BRIEF_WAIT_SHARE = 1 / 20

/** Keeps one node a member of the cluster: it renews the lease, and joins under a new id after a lapse. */
export class Membership {
  node: string
  /** When the lease ends, by this node's own clock. */
  leasedUntilMs = 0
  onRenewed: (() => void) | undefined
  readonly #withLocalLock = createKeyedMutex()
  readonly #locksInUse = new Set<string>()
  #cancelRenewal: (() => void) | undefined
  #hasLeft = false
  #isCutOff = false

  constructor(
    private readonly context: Context,
    private readonly follower: LedgerFollower,
    /** The lease must last while attempts finish, so this is not the context's clock, which stops at shutdown. */
    private readonly clock: Clock,
    readonly name: string,
  ) {
    this.node = context.random.uuid()
    context.onRecorded(({ event }) => {
      if (event.type !== 'NodeLeaseLapsed' || event.node !== this.node) return
      context.log.warn({ node: this.node }, "This node's lease lapsed, so it gives up its buses and joins anew")
      this.node = context.random.uuid()
      this.leasedUntilMs = 0
    })
  }

  get isMember(): boolean {
    return memberOf(this.context.projections.cluster.clusterMembers(), this.node) !== undefined
  }

  async join(): Promise<void> {
    await this.#renew()
    this.#renewLater()
  }

  stopRenewing(): void {
    this.#hasLeft = true
    this.#cancelRenewal?.()
  }

  leave(): Promise<void> {
    return this.#record(() => (this.isMember ? [{ type: 'NodeLeft', node: this.node }] : []))
  }

  /** Waits briefly for another node to append. Giving up is safe, since expected revisions keep appends correct. */
  waitBriefly(isMet: () => boolean): Promise<void> | undefined {
    return this.follower
      .until(isMet, Math.ceil(BRIEF_WAIT_SHARE * this.context.settings.leaseMs))
      ?.catch(() => undefined)
  }

  /** Runs work under a cluster-wide lock, which is taken with a `TurnTaken` event and released with `TurnEnded`. */
  withLock<A>(key: string, work: () => Promise<A>): Promise<A> {
    return this.#withLocalLock(key, async () => {
      const { node } = this
      const { clusterMembers } = this.context.projections.cluster
      const holder = () => holderOfLock(clusterMembers(), key)
      this.#locksInUse.add(key)
      try {
        while (holder() !== node) {
          // The holder may be slow, or dead with its lease yet to lapse. Only an outage of the store is a reason to
          // give up.
          const seen = clusterMembers()
          await this.follower.until(() => holder() === undefined || clusterMembers() !== seen)
          await this.waitBriefly(() => !isAnyOverdue(clusterMembers(), node))
          await this.#record(() => {
            if (!memberOf(clusterMembers(), node)) throw new Error("This node's lease has lapsed")
            return holder() === undefined ? [{ type: 'TurnTaken', node, key }] : []
          })
        }
        return await work()
      } finally {
        this.#locksInUse.delete(key)
        // If this append fails, the next renewal releases the lock.
        await this.#record(() => (holder() === node ? [{ type: 'TurnEnded', node, key }] : [])).catch(() => undefined)
      }
    })
  }

  #renewLater(): void {
    if (this.#hasLeft) return
    const { log, settings } = this.context
    const renewed = (): void => {
      if (this.#isCutOff) log.info({ node: this.node }, "This node's lease is renewed again")
      this.#isCutOff = false
    }
    const failed = (err: unknown): void => {
      if (!this.#isCutOff) log.error({ err }, "This node's lease could not be renewed. It sends nothing without one.")
      this.#isCutOff = true
    }
    const work = () =>
      this.#renew()
        .then(renewed, failed)
        .then(() => this.#renewLater())
    this.#cancelRenewal = this.clock.at(this.clock.nowMs() + renewalPauseMs(settings.leaseMs), () =>
      this.context.inBackground('renewing the lease', work),
    )
  }

  async #renew(): Promise<void> {
    const { leaseMs } = this.context.settings
    let begun: { node: string; atMs: number } | undefined
    await this.#record((clusterMembers) => {
      if (this.#hasLeft) return []
      begun = { node: this.node, atMs: this.clock.nowMs() }
      return renew(clusterMembers, { node: this.node, name: this.name, leaseMs, locksInUse: this.#locksInUse })
    })
    if (begun?.node !== this.node) return
    this.leasedUntilMs = begun.atMs + leaseMs
    this.onRenewed?.()
  }

  #record(decide: (clusterMembers: ClusterMembers) => NodeEvent[]): Promise<void> {
    const { cluster } = this.context.projections
    return recordOrFail(this.context, streams.nodes, { cause: 'lease' }, () => decide(cluster.clusterMembers()))
  }
}
