import * as E from 'fp-ts/lib/Either.js'
import { parseResourceArn, type Home } from '../../domain/api/arn.js'
import {
  fingerprintsOf,
  revisionBetween,
  tagsOf,
  type Declaration,
  type Kind,
  type Members,
  type Revision,
} from '../../domain/declarations/declaration.js'
import type { DeclarationApplied, DeclarationEvent } from '../../domain/declarations/events.js'
import { updateFor } from '../../domain/declarations/update.js'
import { streams } from '../../domain/streams.js'
import { finishTransition } from '../api/operations/bus-commands.js'
import { apiOf } from '../api/routes.js'
import type { Service } from '../api/service.js'
import { OperatorError } from '../operator-error.js'
import type { Context } from '../runtime/context.js'
import type { SecretStore } from '../secrets/secret-store.js'
import { keyPrefixOf, readDeclarations } from './read.js'
import { withArns, type Referent } from './references.js'

/** What each kind is called in its operations, and the member by which an update names it. */
const API = {
  buses: { noun: 'EventBus', byArn: 'EventBusArn' },
  connections: { noun: 'Connection', byArn: undefined },
  apiDestinations: { noun: 'ApiDestination', byArn: undefined },
  subscribers: { noun: 'Subscriber', byArn: 'SubscriberArn' },
} satisfies Record<Kind, unknown>

const WORDS = { buses: 'bus', connections: 'connection', apiDestinations: 'API destination' }

/** Brings about declarations by calling the API as any client would, so `history` shows what the configuration did. */
class Applier {
  constructor(
    private readonly context: Context,
    private readonly service: Service,
    private readonly secrets: SecretStore,
    private readonly home: Home,
  ) {}

  async apply(declaration: Declaration): Promise<void> {
    const { key, kind, name, path } = declaration
    const { log, projections } = this.context
    const applied = projections.declarations.byKey(key)
    const { saltRef, salt = '' } = kind === 'connections' ? await this.#saltAfter(applied) : {}
    const fingerprints = fingerprintsOf(declaration, salt)
    const revision = revisionBetween(applied?.fingerprints ?? [], fingerprints)
    const arn = this.#find(declaration)
    if (!revision) {
      if (!arn)
        log.warn({ path, name }, 'A declared resource has been deleted. Change its declaration to make it again.')
      return
    }
    if (arn) await this.#update(declaration, revision, arn, applied !== undefined)
    else await this.#call(declaration, `Create${API[kind].noun}`, this.#withArns(declaration, declaration.members))
    await this.record({ type: 'DeclarationApplied', key, fingerprints, saltRef })
    log.info({ path, name }, arn ? 'Updated a declared resource' : 'Created a declared resource')
  }

  async record(...events: DeclarationEvent[]): Promise<void> {
    await this.context.transact(streams.declarations, { cause: 'configuration' }, () => E.right(events))
  }

  async #update(declaration: Declaration, { members, tagKeys }: Revision, arn: string, wasDeclared: boolean) {
    const { kind, name, path } = declaration
    const subscriber = kind === 'subscribers' ? this.context.projections.subscribers.byId(idIn(arn)) : undefined
    const update = updateFor(kind, this.#withArns(declaration, declaration.members), members, {
      wasDeclared,
      subscriber,
    })
    if (E.isLeft(update))
      throw new OperatorError(
        `${path}.${update.left} differs from that of the subscriber '${name}', and no update can change it. Delete the subscriber, or declare another name.`,
      )
    const { noun, byArn } = API[kind]
    if (Object.keys(update.right).length > 0)
      await this.#call(declaration, `Update${noun}`, {
        ...update.right,
        ...(byArn ? { [byArn]: arn } : { Name: name }),
      })

    const tags = Object.entries(tagsOf(declaration)).filter(([key]) => tagKeys.includes(key))
    const TagKeys = tagKeys.filter((key) => !Object.hasOwn(tagsOf(declaration), key))
    if (TagKeys.length > 0) await this.#call(declaration, 'UntagResource', { ResourceArn: arn, TagKeys })
    if (tags.length > 0)
      await this.#call(declaration, 'TagResource', { ResourceArn: arn, Tags: Object.fromEntries(tags) })
  }

  async #call({ kind, name, path }: Declaration, operation: string, request: Members): Promise<void> {
    const { chance, projections } = this.context
    const caller = { ...this.home, keyLabel: 'configuration', verified: true, requestId: chance.uuid() }
    const result = await this.service(apiOf(operation), operation, request, caller)
    if (E.isLeft(result)) throw new OperatorError(`${path} ('${name}') was refused: ${result.left.message}`)
    // What is declared on the bus cannot wait for it, because nothing is served until all is applied.
    const atOnce = { ...this.context, settings: { ...this.context.settings, busTransitionMs: 0 } }
    if (kind === 'buses') await finishTransition(atOnce, projections.buses.byName(this.home, name))
  }

  #find({ kind, name, members }: Declaration): string | undefined {
    if (kind !== 'subscribers') return this.#arnOf(kind, name)
    const bus = String(members.EventBusArn)
    const busArn = bus.startsWith('arn:') ? bus : this.#arnOf('buses', bus)
    return busArn && this.context.projections.subscribers.byName(idIn(busArn), this.home.account, name)?.arn
  }

  #arnOf(kind: Referent, name: string): string | undefined {
    return this.context.projections[kind].byName(this.home, name)?.arn
  }

  #withArns({ path }: Declaration, members: Members): Members {
    return withArns(members, (kind, name, member) => {
      const arn = this.#arnOf(kind, name)
      if (!arn) throw new OperatorError(`${path}.${member} names the ${WORDS[kind]} '${name}', which does not exist.`)
      return arn
    })
  }

  /** A copy of a ledger has none of its secrets. A new salt then makes the declaration give them again. */
  async #saltAfter(applied: DeclarationApplied | undefined): Promise<{ saltRef?: string; salt?: string }> {
    const kept = applied?.saltRef && (await this.secrets.get(applied.saltRef))
    if (kept) return { saltRef: applied.saltRef, salt: kept }
    const [saltRef, salt] = [this.context.chance.uuid(), this.context.chance.uuid()]
    await this.secrets.put(new Map([[saltRef, salt]]))
    return { saltRef, salt }
  }
}

const idIn = (arn: string): string => parseResourceArn(arn).id

/** Applies what has changed in the declarations since they were last applied. It deletes nothing. */
export const applyDeclarations = async (context: Context, service: Service, secrets: SecretStore): Promise<void> => {
  const { resources } = context.settings
  if (resources === undefined) return
  const read = readDeclarations(resources, process.env)
  if (E.isLeft(read)) throw new OperatorError(`${read.left.join('. ')}.`)
  const { home, declarations } = read.right
  await context.inTurn(streams.declarations, async () => {
    const applier = new Applier(context, service, secrets, home)
    for (const declaration of declarations) await applier.apply(declaration)
    const declared = new Set(declarations.map(({ key }) => key))
    const withdrawn = context.projections.declarations
      .all()
      .filter(({ key }) => key.startsWith(keyPrefixOf(home)) && !declared.has(key))
    await applier.record(...withdrawn.map(({ key }) => ({ type: 'DeclarationWithdrawn', key }) as const))
  })
}
