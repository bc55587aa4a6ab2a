// Applies a set-up as a deployment would: its resources are declarations, and what has left a stack is deleted.
import * as E from 'fp-ts/lib/Either.js'
import { hash } from 'node:crypto'
import { resolve } from 'node:path'
import { parseArn } from '../../domain/aws/arn.js'
import { noticeOf, type Declaration, type Subject } from '../../domain/declarations/declaration.js'
import { refused } from '../../domain/declarations/dry-run.js'
import type { StackMember } from '../../domain/declarations/events.js'
import { definitionOf, KINDS, type Kind } from '../../domain/declarations/kinds/kinds.js'
import type { Step } from '../../domain/declarations/plan.js'
import {
  declarationOf,
  leftBehind,
  stackKeyOf,
  stackOf,
  stacksAfter,
  type Deployment,
} from '../../domain/declarations/stacks.js'
import { sameJson } from '../../domain/support/json/canonical.js'
import { placeInWords, type Notice, type SetUp, type Stack } from '../../domain/templates/set-up.js'
import { whyWithheld } from '../delivery/targets/api-destinations/from-templates.js'
import type { Context } from '../runtime/context.js'
import { routeFor, trustOf } from '../../domain/targets/routes.js'
import type { Application, Stop } from './apply.js'

/** What applying a set-up did to one resource, or would do. One that has left its stack is deleted, or kept. */
export interface Outcome {
  readonly kind: Kind
  readonly name: string
  readonly stack: string
  /** A bus that a source names and none defines has none. */
  readonly logicalId?: string
  /** It is absent until the resource exists. */
  readonly arn?: string
  readonly action: Step['action'] | 'delete' | 'keep'
}

export interface Applied {
  readonly resources: readonly Outcome[]
  readonly warnings: readonly Notice[]
}

export const deploymentOf = ({ stacks, resources, others, skipped, warnings }: SetUp): Deployment => {
  const rootOf = (stack: Stack): Stack => {
    const parent = stacks.find(({ name, home }) => name === stack.parent && sameJson(home, stack.home))
    return parent ? rootOf(parent) : stack
  }
  const sourceOf = (stack: Stack): string => hash('sha256', resolve(rootOf(stack).file)).slice(0, 16)
  return {
    stacks: stacks.map((stack) => ({ ...stack, source: sourceOf(stack) })),
    resources,
    others,
    skipped,
    warnings,
  }
}

const subjectOf = ({ kind, name, stack, logicalId, file }: StackMember): Subject => {
  const origin = { file, stack: stack.name, logicalId }
  return { kind: kind as Kind, name, origin, path: placeInWords(origin) }
}

const warning = (subject: Subject, predicate: string, remedy: string): Notice =>
  noticeOf({ subject, predicate, remedy })

/** Applies a set-up in two stages, so that a caller can see the plan, or plan other declarations too, first. */
export const setUpApplication = (context: Context, application: Application, deployment: Deployment) => {
  const { projections, settings } = context
  const declarations = deployment.resources.map(declarationOf)
  const known = projections.declarations.stacks()
  const stacks = stacksAfter(deployment, known, projections.declarations.byKey)
  const stackFor = ({ origin, home }: Declaration) => stackOf(deployment, origin!.stack, home)
  // What refers to a resource goes before it.
  const left = leftBehind(deployment, stacks, projections.declarations.all())
    .map((member) => ({ ...member, subject: subjectOf(member) }))
    .sort((a, b) => KINDS.indexOf(b.subject.kind) - KINDS.indexOf(a.subject.kind))

  const takenOver = declarations.flatMap((declaration) => {
    const applied = !declaration.isImplied && projections.declarations.byKey(declaration.key)
    const from = applied && applied.inStack?.stack
    if (!applied || (from && stacks.some((stack) => stackKeyOf(stack) === stackKeyOf(from)))) return []
    const owner = from ? `the stack ${from.name}` : 'the configuration'
    return warning(declaration, `was declared by ${owner}, and this one takes it over.`, 'Define it in one place.')
  })

  const kept = left.flatMap(({ subject }) =>
    definitionOf(subject.kind).remove
      ? []
      : warning(subject, 'has left its stack, and stays in force.', 'Delete it when nothing needs it.'),
  )

  const isWithheld = (arn: string): boolean => {
    const destination = projections.apiDestinations.byArn(arn)
    if (!destination || !whyWithheld(context, destination)) return false
    const logicalIds = () => projections.declarations.logicalIdsOf(parseArn(arn).account, arn)
    return !routeFor(settings.routes, { subscriberArn: arn, targetArn: arn }, trustOf(settings)(arn), false, logicalIds)
  }

  const warningsOf = (declaration: Declaration): Notice[] => {
    const { origin } = declaration
    const found = application.warningOf(declaration)
    const allow = `Add a route for ${origin!.logicalId} to routes, or add it to allowDestinations to call its endpoint.`
    return [
      ...(found ? [{ ...origin!, ...found }] : []),
      ...(declaration.kind === 'apiDestinations' && isWithheld(application.arnOf(declaration) ?? '')
        ? [warning(declaration, 'is sent nothing.', allow)]
        : []),
    ]
  }

  const outcomesOf = (steps: readonly Step[]): Outcome[] => [
    ...steps.map(({ declaration, action }) => {
      const { kind, name, origin, isImplied } = declaration
      const logicalId = isImplied ? undefined : origin!.logicalId
      return { kind, name, stack: origin!.stack, logicalId, arn: application.arnOf(declaration), action }
    }),
    ...left.map(({ subject: { kind }, name, stack, logicalId, arn }): Outcome => {
      return { kind, name, stack: stack.name, logicalId, arn, action: definitionOf(kind).remove ? 'delete' : 'keep' }
    }),
  ]

  /** Deletes after everything is created, so that a rule which was renamed misses no event. */
  const removeLeft = async (): Promise<Stop | undefined> => {
    const withdrawn: string[] = []
    try {
      for (const { subject, arn, key } of left) {
        const calls = definitionOf(subject.kind).remove?.(projections, arn) ?? []
        const removed = await application.call(subject, parseArn(arn), calls)
        if (E.isLeft(removed)) {
          const after = left.slice(withdrawn.length + 1).map((each) => each.subject)
          return { problem: refused(subject, removed.left, ''), before: declarations, after }
        }
        withdrawn.push(key)
      }
      return undefined
    } finally {
      await application.record(withdrawn.map((key) => ({ type: 'DeclarationWithdrawn', key })))
    }
  }

  return {
    declarations,

    preview: (steps: readonly Step[]): Applied => ({ resources: outcomesOf(steps), warnings: [...takenOver, ...kept] }),

    async take(steps: readonly Step[]): Promise<E.Either<Stop, Applied>> {
      await application.record(
        stacks.filter(
          (stack) => !known.some((each) => stackKeyOf(each) === stackKeyOf(stack) && sameJson(each, stack)),
        ),
      )
      const stop =
        (await application.take(steps, (declaration, arn) => {
          const { kind, name, origin } = declaration
          return { stack: stackFor(declaration), logicalId: origin!.logicalId, file: origin!.file, kind, name, arn }
        })) ?? (await removeLeft())
      if (stop) return E.left(stop)
      return E.right({
        resources: outcomesOf(steps),
        warnings: [...takenOver, ...kept, ...declarations.flatMap(warningsOf)],
      })
    },
  }
}
