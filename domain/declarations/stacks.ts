// What applying a set-up adds to applying declarations: stacks, their logical ids, and resources that have left them.
import { parseArn, stableArn } from '../aws/arn.js'
import type { AccountRegion } from '../event-sourcing/streams.js'
import {
  placeInWords,
  withoutSecrets,
  type Notice,
  type OtherResource,
  type SetUp,
  type SetUpResource,
  type Stack,
} from '../templates/set-up.js'
import { keyPrefixOf, type Declaration } from './declaration.js'
import type { DeclarationApplied, StackDeclared, StackMember } from './events.js'
import { TARGET_PART } from './kinds/classic.js'

type AppliedResource = Omit<SetUpResource, 'standIns'>

/** The part of a set-up that a server needs. Its secrets are in its requests alone. */
export interface Deployment extends Pick<SetUp, 'skipped' | 'warnings'> {
  readonly stacks: readonly (Stack & Pick<StackId, 'source'>)[]
  readonly resources: readonly AppliedResource[]
  readonly others: readonly Omit<OtherResource, 'type'>[]
}

export const declarationOf = (resource: AppliedResource): Declaration => {
  const { kind, home, key, name, members, origin, arn, secretPaths, isImplied } = resource
  const path = placeInWords(origin)
  const unlisted = kind === 'rules' && members.Targets === undefined ? TARGET_PART : undefined
  const ofSetUp = { origin, pendingArn: arn, holdsSecrets: secretPaths.length > 0, isImplied, unlisted }
  return { kind, home, path, key, name, members, ...ofSetUp }
}

/** A refusal may quote a request. */
export const masked = (notice: Notice, secrets: readonly string[]): Notice => ({
  ...notice,
  message: withoutSecrets(notice.message, secrets),
})

type StackId = StackMember['stack']

export const stackKeyOf = (stack: StackId): string => `${keyPrefixOf(stack)}${stack.name}:${stack.source}`

/** Finds the stack of a resource. CDK may use one name in several regions, and a rule may be on a bus elsewhere. */
export const stackOf = ({ stacks }: Deployment, name: string, home: AccountRegion): StackId => {
  const namesakes = stacks.filter((stack) => stack.name === name)
  const stack = namesakes.find((each) => keyPrefixOf(each.home) === keyPrefixOf(home)) ?? namesakes[0]
  const { account, region } = stack?.home ?? home
  return { account, region, name, source: stack?.source ?? '' }
}

/** Long names of nested stacks are shortened, and keep at least this much. */
const NAME_KEPT = 100

/**
 * Returns each stack as the deployment leaves it. Two kinds of earlier stack are left empty. One has the same name and
 * a resource in common, so it is the same stack read from another path. The other was nested in one of these and no
 * longer is, unless a warning says that it could not be read.
 */
export const stacksAfter = (
  deployment: Deployment,
  known: readonly StackDeclared[],
  appliedAs: (key: string) => DeclarationApplied | undefined,
): StackDeclared[] => {
  const stacks = new Map<string, StackDeclared & { logicalIds: [string, string][] }>()
  const add = ({ account, region, name, source }: StackId, parent?: string): void => {
    const stack = { account, region, name, source }
    if (!stacks.has(stackKeyOf(stack)))
      stacks.set(stackKeyOf(stack), { type: 'StackDeclared', ...stack, parent, logicalIds: [] })
  }
  for (const { home, name, source, parent } of deployment.stacks) add({ ...home, name, source }, parent)
  for (const { key, origin, home, isImplied } of deployment.resources) {
    const [before, now] = [appliedAs(key)?.inStack?.stack, stackOf(deployment, origin.stack, home)]
    if (!isImplied && before && stackKeyOf({ ...before, source: now.source }) === stackKeyOf(now)) add(before)
  }
  // A policy has its bus's ARN, and an implied bus has the logical id of the resource that named it.
  const named = deployment.resources.filter(({ kind, isImplied }) => !isImplied && !kind.endsWith('Policies'))
  for (const { origin, arn } of [...named, ...deployment.others])
    stacks
      .get(stackKeyOf(stackOf(deployment, origin.stack, parseArn(arn))))
      ?.logicalIds.push([origin.logicalId, stableArn(arn)])

  const wasUnread = (name: string): boolean =>
    deployment.warnings.some(({ stack, logicalId }) => name.startsWith(`${stack}-${logicalId}`.slice(0, NAME_KEPT)))
  // The loop also visits the stacks that it adds.
  for (const parent of stacks.values())
    for (const child of known) {
      const isChild = child.parent !== undefined && stackKeyOf({ ...child, name: child.parent }) === stackKeyOf(parent)
      if (isChild && !wasUnread(child.name)) add(child, child.parent)
    }
  return [...stacks.values()]
}

/** Lists what was applied as part of those stacks and is no longer in them. A resource that was skipped still is. */
export const leftBehind = (
  deployment: Deployment,
  stacks: readonly StackDeclared[],
  applied: readonly DeclarationApplied[],
): (StackMember & { readonly key: string })[] => {
  const stackKeys = new Set(stacks.map(stackKeyOf))
  const declared = new Set(deployment.resources.map(({ key }) => key))
  const idOf = (place: Pick<Notice, 'stack' | 'logicalId'>): string => `${place.stack}:${place.logicalId}`
  const skipped = new Set(deployment.skipped.map(idOf))
  // A rule that only lost a target is among the skipped too.
  for (const { origin } of deployment.resources) skipped.delete(idOf(origin))
  return applied.flatMap(({ key, inStack }) =>
    inStack &&
    stackKeys.has(stackKeyOf(inStack.stack)) &&
    !declared.has(key) &&
    !skipped.has(idOf({ ...inStack, stack: inStack.stack.name }))
      ? { ...inStack, key }
      : [],
  )
}
