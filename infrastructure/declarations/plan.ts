// Plans which declarations have changed, and checks that they can be applied. It changes no resource.
import * as E from 'fp-ts/lib/Either.js'
import { parseResourceArn } from '../../domain/aws/arn.js'
import type { AccountRegion } from '../../domain/event-sourcing/streams.js'
import {
  fingerprintsOf,
  revisionBetween,
  type Declaration,
  type Members,
  type Referent,
  type Revision,
} from '../../domain/declarations/declaration.js'
import type { DeclarationApplied } from '../../domain/declarations/events.js'
import { dryRun, placeholderArn } from '../../domain/declarations/dry-run.js'
import { updateFor } from '../../domain/declarations/update.js'
import type { Refusal } from '../../domain/event-sourcing/refusal.js'
import { OperatorError } from '../support/operator-error.js'
import type { Context } from '../runtime/context.js'
import type { SecretStore } from '../storage/secrets/secret-store.js'
import { withArns } from '../settings/references.js'

export interface Step {
  readonly declaration: Declaration
  readonly revision: Revision
  /** The resource's ARN, if it exists. */
  readonly arn: string | undefined
  readonly wasDeclared: boolean
  /** The event to record once the step is done. */
  readonly done: DeclarationApplied
}

const WORDS = { buses: 'bus', connections: 'connection', apiDestinations: 'API destination' }

const idIn = (arn: string): string => parseResourceArn(arn).id

export const refused = ({ path, name }: Declaration, { message }: Refusal): OperatorError =>
  new OperatorError(`${path} ('${name}') was refused: ${message}`)

/** Compares declarations with what was last applied, and turns each change into a step. */
export class Planner {
  readonly #toBeMade = new Set<string>()

  constructor(
    private readonly context: Context,
    private readonly secrets: SecretStore,
    private readonly home: AccountRegion,
  ) {}

  /** Returns the step that applies a declaration, or `undefined` if it is unchanged. Throws if it cannot be applied. */
  async stepFor(declaration: Declaration): Promise<Step | undefined> {
    const { key, kind, name } = declaration
    const { clock, projections, settings } = this.context
    const applied = projections.declarations.byKey(key)
    const { saltRef, salt = '' } = kind === 'connections' ? await this.#saltAfter(applied) : {}
    const fingerprints = fingerprintsOf(declaration, salt)
    const lapsed = [
      this.#hasRemadeConnection(declaration) && 'ConnectionArn',
      this.#hasUnrecordedPeriod(declaration) && 'StorageConfiguration',
    ]
    const inForce = applied?.fingerprints.filter(([member]) => !lapsed.includes(member))
    const revision = revisionBetween(inForce ?? [], fingerprints)
    if (!revision) return undefined

    const arn = this.find(declaration)
    const done = { type: 'DeclarationApplied', key, fingerprints, saltRef } as const
    const step = { declaration, revision, arn, wasDeclared: applied !== undefined, done }
    // This throws if no update can make the change.
    this.requestFor(step)
    const { quotas, allowLocalTargets } = settings
    const dryRunContext = { home: this.home, nowMs: clock.nowMs(), quotas, allowLocalTargets }
    const checked = dryRun(kind, this.#withArns(declaration), dryRunContext)
    if (E.isLeft(checked)) throw refused(declaration, checked.left)
    if (!arn) this.#toBeMade.add(`${kind}/${name}`)
    return step
  }

  /** Returns the create or update request. Its ARNs are real only once the earlier steps are done. */
  requestFor({ declaration, revision, arn, wasDeclared }: Step): Members {
    const { kind, name, path } = declaration
    const { projections, settings } = this.context
    const members = this.#withArns(declaration)
    if (!arn) return members
    const subscriber = kind === 'subscribers' ? projections.subscribers.byId(idIn(arn)) : undefined
    const update = updateFor(kind, members, revision.members, { wasDeclared, subscriber, quotas: settings.quotas })
    if (E.isRight(update)) return update.right
    throw new OperatorError(
      `${path}.${update.left} differs from that of the subscriber '${name}', and no update can change it. Delete the subscriber, or declare another name.`,
    )
  }

  find({ kind, name, members }: Declaration): string | undefined {
    if (kind !== 'subscribers') return this.#arnOf(kind, name)
    const bus = String(members.EventBusArn)
    const busArn = bus.startsWith('arn:') ? bus : this.#arnOf('buses', bus)
    return busArn && this.context.projections.subscribers.byName(idIn(busArn), this.home.account, name)?.arn
  }

  /** A connection that is deleted and made again has a new ARN, so a destination that names it must be updated. */
  #hasRemadeConnection({ kind, name, members }: Declaration): boolean {
    const { apiDestinations, connections } = this.context.projections
    const destination = kind === 'apiDestinations' && apiDestinations.byName(this.home, name)
    if (!destination || connections.byArn(destination.connectionArn)) return false
    const connection = String(members.ConnectionArn)
    return this.#toBeMade.has(`connections/${connection}`) || this.#arnOf('connections', connection) !== undefined
  }

  /** 0.1.0 recorded a declared period of one day as it did the default, so that period must be given again. */
  #hasUnrecordedPeriod({ kind, name, members }: Declaration): boolean {
    const bus = kind === 'buses' && this.context.projections.buses.byName(this.home, name)
    const storage = members.StorageConfiguration as Members | undefined
    return !!bus && bus.isKeepingInferred === true && storage?.RetentionPeriodInDays === bus.retentionDays
  }

  #arnOf(kind: Referent, name: string): string | undefined {
    return this.context.projections[kind].byName(this.home, name)?.arn
  }

  #withArns({ path, members }: Declaration): Members {
    return withArns(members, (kind, name, member) => {
      const arn = this.#arnOf(kind, name)
      if (arn) return arn
      if (this.#toBeMade.has(`${kind}/${name}`)) return placeholderArn(this.home, kind, name)
      throw new OperatorError(`${path}.${member} names the ${WORDS[kind]} '${name}', which does not exist.`)
    })
  }

  /**
   * Returns the salt for a connection's fingerprints. A copy of a ledger has no secrets, so it gets a new salt, which
   * makes the declaration give them again.
   */
  async #saltAfter(applied: DeclarationApplied | undefined): Promise<{ saltRef?: string; salt?: string }> {
    const kept = applied?.saltRef && (await this.secrets.get(applied.saltRef))
    if (kept) return { saltRef: applied.saltRef, salt: kept }
    const [saltRef, salt] = [this.context.random.uuid(), this.context.random.uuid()]
    await this.secrets.put(new Map([[saltRef, salt]]))
    return { saltRef, salt }
  }
}
