// Compares declarations with what was last applied, and turns each change into calls of the API. It changes nothing.
import * as E from 'fp-ts/lib/Either.js'
import { parseResourceArn } from '../aws/arn.js'
import { pendingArnsIn, withCreatedArns, type Members } from '../templates/set-up.js'
import {
  fingerprintsOf,
  keyPrefixOf,
  revisionBetween,
  type Declaration,
  type Problem,
  type Revision,
} from './declaration.js'
import { decoded, dryRun } from './dry-run.js'
import type { DeclarationApplied, Fingerprints } from './events.js'
import { TAGGING, tagsOf, type Call, type DryRunContext, type Existing } from './kinds/definition.js'
import { definitionOf, type Kind } from './kinds/kinds.js'
import { arnBeforeCreation, withArns, type Reference } from './references.js'

/** The secret that a declaration's fingerprints are salted with, and its reference in the secret store. */
export interface Salt {
  readonly saltRef: string
  readonly salt: string
}

/** What to do about one declaration. A resource is `missing` if it was deleted by hand, and is then left deleted. */
export interface Step {
  readonly declaration: Declaration
  readonly action: 'create' | 'update' | 'replace' | 'unchanged' | 'missing'
  readonly revision: Revision
  readonly wasDeclared: boolean
  /** These are recorded once the step is done. */
  readonly fingerprints: Fingerprints
  readonly saltRef?: string
}

const QUEUES_MAX = 256

const NO_REVISION: Revision = { parts: [], tagKeys: [] }

const nameKeyOf = ({ kind, home, name }: Pick<Declaration, 'kind' | 'home' | 'name'>): string =>
  `${keyPrefixOf(home)}${kind}/${name}`

export const isChange = ({ action }: Step): boolean => action !== 'unchanged' && action !== 'missing'

const IN_DOUBT = ''

/**
 * Returns what to record before a resource is changed. Each part that the step touches gets a fingerprint that matches
 * nothing, so after a crash it is applied again even if the declaration has been changed back.
 */
export const inDoubt = (applied: DeclarationApplied, { fingerprints }: Step): DeclarationApplied => {
  const [before, after] = [new Map(applied.fingerprints), new Map(fingerprints)]
  const parts = [...new Set([...before.keys(), ...after.keys()])]
  return {
    ...applied,
    fingerprints: parts.map((part) => [part, before.get(part) === after.get(part) ? before.get(part)! : IN_DOUBT]),
  }
}

/**
 * Groups the steps so that their appends can share a sync. Batches are taken in order. The queues of one batch are
 * taken at once, and the steps of a queue in order. A batch has one kind, and no step that needs the ARN of another.
 */
export const inBatches = (steps: readonly Step[]): Step[][][] => {
  const batches: Map<unknown, Step[]>[] = []
  let [kind, made]: [Kind | undefined, Set<string | undefined>] = [undefined, new Set()]
  for (const step of steps) {
    const { declaration } = step
    const needsAnother = () => pendingArnsIn(declaration.members).some((arn) => made.has(arn))
    if (declaration.kind !== kind || batches.at(-1)!.size >= QUEUES_MAX || needsAnother()) {
      batches.push(new Map())
      kind = declaration.kind
      made = new Set()
    }
    const queue = definitionOf(declaration.kind).queueOf?.(declaration.members)
    if (!batches.at(-1)!.get(queue)?.push(step)) batches.at(-1)!.set(queue, [step])
    made.add(declaration.pendingArn)
  }
  return batches.map((queues) => [...queues.values()])
}

/** Plans one list of declarations, which it must be given in order. */
export class Planner {
  /** The resources that earlier steps create. */
  readonly #toBeMade = new Set<string>()
  /** The earlier resources of a set-up, each with its real ARN once it has one. */
  readonly #byPendingArn = new Map<string, { readonly declaration: Declaration; arn: string | undefined }>()
  readonly #requests = new Map<Declaration, Members>()

  constructor(
    private readonly existing: Existing,
    private readonly context: DryRunContext,
  ) {}

  /** Returns the step that applies a declaration, or why it cannot be applied. */
  stepFor(declaration: Declaration, applied: DeclarationApplied | undefined, salt?: Salt): E.Either<Problem[], Step> {
    const step = this.#plan(declaration, applied, salt)
    const { pendingArn } = declaration
    // One that has a problem counts as made, so that those which refer to it do not repeat the problem.
    const isMade = E.isLeft(step) || step.right.action === 'create'
    if (isMade) this.#toBeMade.add(nameKeyOf(declaration))
    // A policy has the ARN of its bus.
    if (pendingArn && definitionOf(declaration.kind).nameIn === 'Name')
      this.#byPendingArn.set(pendingArn, { declaration, arn: this.find(declaration)?.arn })
    return step
  }

  /** Returns a step's calls. Their ARNs are real only once the earlier steps are done. */
  callsFor(step: Step): Call[] {
    const definition = definitionOf(step.declaration.kind)
    const request = E.getOrElse(() => step.declaration.members)(this.#requestOf(step.declaration))
    const found = this.#found(step.declaration)
    if (!found) return definition.create(request)
    if (step.action === 'replace')
      return [...definition.remove!(this.existing, found.arn), ...definition.create(request)]
    return E.getOrElse((): Call[] => [])(this.#updateOf(step, request, found))
  }

  /** Returns the declared resource, if it exists now. Later steps refer to it by the ARN that this last found. */
  find(declaration: Declaration): { readonly arn: string } | undefined {
    const found = this.#found(declaration)
    const maker = this.#byPendingArn.get(declaration.pendingArn ?? '')
    if (maker?.declaration === declaration) maker.arn = found?.arn
    return found
  }

  #plan(declaration: Declaration, applied: DeclarationApplied | undefined, salt?: Salt): E.Either<Problem[], Step> {
    const { kind, unlisted, isImplied } = declaration
    const definition = definitionOf(kind)
    const missing: Problem[] = []
    const checked = this.#requestOf(declaration, missing)
    if (E.isLeft(checked)) return E.left([checked.left])
    const request = checked.right
    const found = this.#found(declaration)

    const before = applied?.fingerprints ?? []
    const kept = before.filter(([part]) => unlisted !== undefined && part.startsWith(unlisted))
    const fingerprints = [...fingerprintsOf(declaration, salt?.salt ?? ''), ...kept]
    const lapsed =
      (found && missing.length === 0 && definition.lapsed?.(found, request, this.existing, this.context)) || []
    const inForce = isImplied ? (found ? fingerprints : []) : before.filter(([part]) => !lapsed.includes(part))
    const revision = revisionBetween(inForce, fingerprints)
    // With another salt, or after an interrupted change, the old fingerprints do not say what was applied.
    const wasDeclared = !!applied && applied.saltRef === salt?.saltRef && before.every(([, hash]) => hash !== IN_DOUBT)
    const step = { declaration, revision: revision ?? NO_REVISION, wasDeclared, fingerprints, saltRef: salt?.saltRef }
    if (!revision) return E.right({ ...step, action: found ? 'unchanged' : 'missing' })

    const update = found && this.#updateOf(step, request, found)
    const fixed = update && E.isLeft(update) ? update.left : undefined
    // A deployment replaces what it cannot update. The configuration never deletes anything.
    const isReplaced = fixed !== undefined && declaration.origin !== undefined && definition.remove !== undefined
    const problems = [...missing]
    if (fixed !== undefined && !isReplaced)
      problems.push({
        subject: declaration,
        member: fixed,
        predicate: `differs from that of the ${definition.label} '${declaration.name}', and no update can change it.`,
        remedy: `Delete the ${definition.label}, or declare another name.`,
      })
    const existing = found && !isReplaced ? undefined : this.existing
    const decided = dryRun(declaration, request, { ...this.context, existing })
    if (E.isLeft(decided)) problems.push(decided.left)
    if (problems.length > 0) return E.left(problems)
    return E.right({ ...step, action: isReplaced ? 'replace' : found ? 'update' : 'create' })
  }

  #updateOf(step: Omit<Step, 'action'>, request: Members, found: { readonly arn: string }): E.Either<string, Call[]> {
    const { declaration, revision, wasDeclared } = step
    const definition = definitionOf(declaration.kind)
    const { tag, untag } = TAGGING[definition.api]
    const tags = tagsOf(request)
    const put = Object.entries(tags).filter(([key]) => revision.tagKeys.includes(key))
    const removed = revision.tagKeys.filter((key) => !Object.hasOwn(tags, key))
    const change = { request, found, revised: revision.parts, wasDeclared, quotas: this.context.quotas }
    return E.map((calls: Call[]) => [
      ...calls,
      ...(removed.length > 0 ? [untag(found.arn, removed)] : []),
      ...(put.length > 0 ? [tag(found.arn, Object.fromEntries(put))] : []),
    ])(definition.update(change))
  }

  /** Returns the request with the ARNs that exist now, and remembers it for `find`. */
  #requestOf(declaration: Declaration, missing: Problem[] = []): E.Either<Problem, Members> {
    const request = decoded(declaration, this.#resolve(declaration, missing))
    if (E.isRight(request)) this.#requests.set(declaration, request.right)
    return request
  }

  #found(declaration: Declaration): { readonly arn: string } | undefined {
    const request = this.#requests.get(declaration)
    return request && definitionOf(declaration.kind).find(this.existing, declaration.home, request)
  }

  /** Returns the request with ARNs in place of its references, and adds those that name nothing to `missing`. */
  #resolve(declaration: Declaration, missing: Problem[]): Members {
    const { kind, members } = declaration
    const note = (member: string | undefined, label: string, name: string): void =>
      void missing.push({
        subject: declaration,
        member,
        predicate: `names the ${label} '${name}', which does not exist.`,
        remedy: 'Declare it or create it, or correct the name.',
      })

    const named = withArns(kind, members, (reference) => {
      const arn = this.#arnFor(declaration, reference)
      if (arn) return arn
      note(reference.member, definitionOf(reference.kind).label, reference.nameOrArn)
      const { nameOrArn } = reference
      return nameOrArn.startsWith('arn:') ? nameOrArn : arnBeforeCreation(declaration.home, reference.kind, 'name')
    })
    if (!declaration.origin) return named
    // A pending ARN means a resource of the same set-up and no other, so it tells no account the ids of another.
    return withCreatedArns(named, (pending) => {
      const { declaration: maker, arn: real } = this.#byPendingArn.get(pending) ?? {}
      const arn = real ?? (maker && this.#toBeMade.has(nameKeyOf(maker)) ? pending : undefined)
      if (!arn) note(undefined, maker ? definitionOf(maker.kind).label : 'resource', parseResourceArn(pending).name)
      return arn ?? pending
    })
  }

  #arnFor({ home, origin }: Declaration, { kind, nameOrArn }: Reference): string | undefined {
    const isArn = nameOrArn.startsWith('arn:')
    const { account, region, name } = isArn ? parseResourceArn(nameOrArn) : { ...home, name: nameOrArn }
    // Only the call itself may learn whether another account has the resource.
    if (account !== home.account || (origin && isArn && pendingArnsIn({ nameOrArn }).length > 0)) return nameOrArn
    const where = { account, region }
    const arn =
      definitionOf(kind).find(this.existing, where, { Name: name })?.arn ??
      (this.#toBeMade.has(nameKeyOf({ kind, home: where, name })) ? arnBeforeCreation(where, kind, name) : undefined)
    return isArn && arn !== nameOrArn ? undefined : arn
  }
}
