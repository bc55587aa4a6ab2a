// Applies declarations by calling the API as any client would, so `history` shows what the configuration or a template
// did. The caller holds the lock on the stream of declarations.
import * as E from 'fp-ts/lib/Either.js'
import { problemInWords, type Declaration, type Problem, type Subject } from '../../domain/declarations/declaration.js'
import { refused } from '../../domain/declarations/dry-run.js'
import type { DeclarationEvent, StackMember } from '../../domain/declarations/events.js'
import type { Call, Warning } from '../../domain/declarations/kinds/definition.js'
import { definitionOf } from '../../domain/declarations/kinds/kinds.js'
import { inBatches, inDoubt, isChange, Planner, type Salt, type Step } from '../../domain/declarations/plan.js'
import type { Caller } from '../../domain/event-sourcing/recorded.js'
import type { Result } from '../../domain/event-sourcing/refusal.js'
import { streams, type AccountRegion } from '../../domain/event-sourcing/streams.js'
import { sameJson } from '../../domain/support/json/canonical.js'
import { hasEndpoint } from '../../domain/targets/routes.js'
import { finishTransition } from '../api/operations/follow-ups.js'
import type { Service } from '../api/service.js'
import type { Context } from '../runtime/context.js'
import { recordOrFail } from '../runtime/record-or-fail.js'
import type { SecretStore } from '../storage/secrets/secret-store.js'

const LISTED_MAX = 20

/** Who the calls are recorded as made by. Each call is in the account and region of its resource. */
export type Applier = Omit<Caller, keyof AccountRegion | 'requestId'>

export const CONFIGURATION: Applier = { keyLabel: 'configuration', verified: true }

/** A refusal that came while applying. No transaction spans streams, so the steps before it stand. */
export interface Stop {
  readonly problem: Problem
  readonly before: readonly Subject[]
  readonly after: readonly Subject[]
}

type InStackOf = (declaration: Declaration, arn: string) => StackMember | undefined

const listed = (subjects: readonly Subject[]): string => {
  const named = subjects.slice(0, LISTED_MAX).map(({ path, name }) => `${path} ('${name}')`)
  return named.join(', ') + (subjects.length > LISTED_MAX ? ` and ${subjects.length - LISTED_MAX} more` : '')
}

export const stopInWords = ({ problem, before, after }: Stop, next: string): string =>
  [
    problemInWords(problem).trimEnd(),
    before.length > 0
      ? `Applied before it, and still in force: ${listed(before)}.`
      : 'No declaration before it changed.',
    after.length > 0 && `Not applied: ${listed(after)}.`,
    `${next} carries on from there.`,
  ]
    .filter(Boolean)
    .join('\n')

/** Plans a list of declarations, and then applies it. Each application needs a new one. */
export class Application {
  readonly #planner: Planner
  /** The salts that this application made, which are stored only if it goes ahead. */
  readonly #newSalts = new Map<string, string>()

  constructor(
    private readonly context: Context,
    private readonly service: Service,
    private readonly secrets: SecretStore,
    private readonly applier: Applier,
  ) {
    const { quotas, allowLocalTargets, policyBytesMax } = context.settings
    const nowMs = context.clock.nowMs()
    this.#planner = new Planner(context.projections, {
      nowMs,
      quotas,
      allowLocalTargets,
      policyBytesMax,
      hasEndpoint: (service) => hasEndpoint(context.settings, service),
    })
  }

  /** Returns a step for each declaration, or every problem with them. It changes nothing. */
  async plan(declarations: readonly Declaration[]): Promise<E.Either<Problem[], Step[]>> {
    const [problems, steps]: [Problem[], Step[]] = [[], []]
    for (const declaration of declarations) {
      const applied = this.context.projections.declarations.byKey(declaration.key)
      const needsSalt = declaration.holdsSecrets || definitionOf(declaration.kind).holdsSecrets
      const salt = needsSalt ? await this.#saltAfter(applied?.saltRef) : undefined
      const step = this.#planner.stepFor(declaration, applied, salt)
      if (E.isLeft(step)) problems.push(...step.left)
      else steps.push(step.right)
    }
    return problems.length > 0 ? E.left(problems) : E.right(steps)
  }

  /**
   * Takes the steps in order, and returns the refusal that stopped it, if any. What was done is recorded in one append
   * at the end. After a crash before that, a resource that was created is found to exist, and is given its members again.
   */
  async take(steps: readonly Step[], inStackOf: InStackOf = () => undefined): Promise<Stop | undefined> {
    await this.secrets.put(this.#newSalts)
    this.#newSalts.clear()
    const changes = steps.filter(isChange)
    await this.record(
      changes.flatMap((step) => {
        const applied = this.context.projections.declarations.byKey(step.declaration.key)
        return applied ? inDoubt(applied, step) : []
      }),
    )

    const taken = new Set<Step>()
    const problems: Problem[] = []
    try {
      for (const batch of inBatches(steps)) {
        const takeQueue = async (queue: readonly Step[]): Promise<void> => {
          for (const step of queue) {
            const result = await this.#change(step)
            if (E.isLeft(result)) return void problems.push(refused(step.declaration, result.left, ''))
            taken.add(step)
          }
        }
        await Promise.all(batch.map(takeQueue))
        const [problem] = problems
        if (!problem) continue
        const subjects = (isTaken: boolean) =>
          changes.flatMap((step) => (taken.has(step) === isTaken ? step.declaration : []))
        return { problem, before: subjects(true), after: subjects(false).filter((each) => each !== problem.subject) }
      }
      return undefined
    } finally {
      await this.record(steps.flatMap((step) => (taken.has(step) ? this.#recordOf(step, inStackOf) : [])))
    }
  }

  async #change(step: Step): Promise<Result<void>> {
    if (!isChange(step)) return E.right(undefined)
    const { declaration } = step
    const result = await this.call(declaration, declaration.home, this.#planner.callsFor(step))
    // Later steps need the ARN that it has now.
    this.#planner.find(declaration)
    if (declaration.kind === 'buses') await this.#finishTransition(declaration.home, declaration.name)
    return result
  }

  #recordOf(step: Step, inStackOf: InStackOf): DeclarationEvent[] {
    const { declaration, fingerprints, saltRef } = step
    const { key, isImplied } = declaration
    const earlier = this.context.projections.declarations.byKey(key)?.inStack
    const inStack = inStackOf(declaration, this.arnOf(declaration) ?? earlier?.arn ?? '')
    // How a file's path was written is no change.
    const hasMoved = () => !sameJson(earlier && { ...earlier, file: '' }, inStack && { ...inStack, file: '' })
    const isNews = !isImplied && (isChange(step) || hasMoved())
    return isNews ? [{ type: 'DeclarationApplied', key, fingerprints, saltRef, inStack }] : []
  }

  /** Makes the calls for one resource, until one is refused. */
  async call(subject: Subject, { account, region }: AccountRegion, calls: readonly Call[]): Promise<Result<void>> {
    const source = subject.origin && subject.path
    for (const [operation, request] of calls) {
      const caller = { ...this.applier, account, region, source, requestId: this.context.random.uuid() }
      const result = await this.service(definitionOf(subject.kind).api, operation, request, caller)
      if (E.isLeft(result)) return result
    }
    return E.right(undefined)
  }

  record(events: readonly DeclarationEvent[]): Promise<void> {
    return recordOrFail(this.context, streams.declarations, { cause: 'configuration' }, () => events)
  }

  arnOf(declaration: Declaration): string | undefined {
    return this.#planner.find(declaration)?.arn
  }

  /** Says what is wrong with a resource once its step is done. */
  warningOf(declaration: Declaration): Warning | undefined {
    const found = this.#planner.find(declaration)
    return found
      ? definitionOf(declaration.kind).warningOf?.(found, this.context.projections)
      : { message: 'A declared resource has been deleted.', remedy: 'Change its declaration to make it again.' }
  }

  /** What is declared on a bus cannot wait for it, because at start-up nothing is served until all is applied. */
  #finishTransition(home: AccountRegion, name: string): Promise<void> {
    const { settings, projections } = this.context
    const atOnce = { ...this.context, settings: { ...settings, busTransitionMs: 0 } }
    return finishTransition(atOnce, projections.buses.byName(home, name))
  }

  /** A copy of a ledger has no secrets, so it gets a new salt, which makes the declaration give its secrets again. */
  async #saltAfter(earlier: string | undefined): Promise<Salt> {
    const kept = earlier && (await this.secrets.get(earlier))
    if (kept) return { saltRef: earlier, salt: kept }
    const [saltRef, salt] = [this.context.random.uuid(), this.context.random.uuid()]
    this.#newSalts.set(saltRef, salt)
    return { saltRef, salt }
  }
}
