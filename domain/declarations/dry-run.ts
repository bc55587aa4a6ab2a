// Runs the deciders on declarations before any is applied, so that a mistake leaves nothing half done.
import * as E from 'fp-ts/lib/Either.js'
import { decodeRequest } from '../aws/violations.js'
import type { Subscription } from '../delivery/subscription.js'
import { withReason, type Refusal } from '../event-sourcing/refusal.js'
import type { Members, Notice, SetUp, SetUpResource, StandIn } from '../templates/set-up.js'
import { noticeOf, type Declaration, type Problem, type Subject } from './declaration.js'
import type { DryRunContext } from './kinds/definition.js'
import { definitionOf } from './kinds/kinds.js'
import { declarationOf, masked } from './stacks.js'

export const refused = (subject: Subject, refusal: Refusal, remedy = 'Correct its definition.'): Problem => ({
  subject,
  predicate: `was refused: ${withReason(refusal).message.replace(/\.?$/, '.')}`,
  remedy,
})

/** Checks a declaration's request against its shape. `members` has ARNs in place of names. */
export const decoded = (declaration: Declaration, members: Members): E.Either<Problem, Members> =>
  E.mapLeft((refusal: Refusal) => refused(declaration, refusal))(
    decodeRequest(definitionOf(declaration.kind).request, members, 'InvalidInput'),
  )

/**
 * Decides a request as a create in an empty account. That finds what is wrong with the request, but not a quota that
 * is used up.
 */
export const dryRun = (declaration: Declaration, request: Members, context: DryRunContext) =>
  E.mapLeft((refusal: Refusal) => refused(declaration, refusal))(
    definitionOf(declaration.kind).dryRun(request, declaration.home, context),
  )

/** A subscriber, a pipe or one target of a rule, as a set-up would create it. */
export interface DeclaredSubscription {
  /**
   * Nothing has an id yet, so its `id` is its resource's key, with a target's Id after a slash, and its `busId` is its
   * bus's ARN. Every ARN in it that would hold an id is a pending one.
   */
  readonly subscription: Subscription
  /** The resource's `origin` has the stack and the logical id. */
  readonly resource: SetUpResource
  /** The resource's stand-ins, less those of the rule's other targets. */
  readonly standIns: readonly StandIn[]
}

const declaredSubscription = (resource: SetUpResource, key: string, made: Subscription): DeclaredSubscription => {
  const { targetId } = made.owner
  const id = targetId === undefined ? key : `${key}/${targetId}`
  const index = (resource.members.Targets as Members[] | undefined)?.findIndex(({ Id }) => Id === targetId)
  return {
    subscription: { ...made, id, arn: resource.arn, busId: made.busArn },
    resource,
    standIns: resource.standIns.filter(({ path }) => !/^Targets\[/.test(path) || path.startsWith(`Targets[${index}]`)),
  }
}

/** No server is asked, so whatever some server's settings would allow is allowed. */
const ANY_SERVER = { quotas: {}, allowLocalTargets: true, policyBytesMax: Infinity }

/** Judges a set-up with no server, and returns its subscriptions, or every problem with it. */
export const dryRunSetUp = (setUp: SetUp, nowMs: number): E.Either<Notice[], DeclaredSubscription[]> => {
  const problems: Notice[] = []
  const subscriptions = setUp.resources.flatMap((resource) => {
    const declaration = declarationOf(resource)
    const made = E.flatMap(decoded(declaration, declaration.members), (request) =>
      dryRun(declaration, request, { ...ANY_SERVER, nowMs }),
    )
    if (E.isRight(made)) return made.right.map((each) => declaredSubscription(resource, declaration.key, each))
    problems.push(masked(noticeOf(made.left), setUp.secrets))
    return []
  })
  return problems.length > 0 ? E.left(problems) : E.right(subscriptions)
}
