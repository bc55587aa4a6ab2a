// An update leaves alone what it does not mention. So sending only what was revised keeps what was changed by hand.
import * as E from 'fp-ts/lib/Either.js'
import { defaultRateUnder } from '../aggregates/api-destination/decide.js'
import type { Quotas } from '../aws/quotas.js'
import type { Subscriber } from '../aggregates/subscriber/state.js'
import type { Kind, Members } from './declaration.js'

/** These members identify the resource, so changing one declares another resource. */
const IDENTITY = ['Name', 'EventBusArn']

const START = ['StartingPosition', 'PointInTimeConfiguration']

/** What a member that is no longer declared goes back to. For a block, an empty one brings its defaults. */
const defaultsUnder = (quotas: Quotas): Members => ({
  Description: '',
  KmsKeyIdentifier: '',
  State: 'RUNNING',
  InvocationRateLimitPerSecond: defaultRateUnder(quotas),
})

interface Found {
  /** False for a resource that was made some other way, whose start need not be the declared one. */
  readonly wasDeclared: boolean
  readonly subscriber?: Subscriber
  readonly quotas: Quotas
}

const updateOfConnection = (update: Members, declared: Members): Members => {
  if (!('AuthParameters' in update)) return update
  // A connection keeps the parameters that an update leaves out, even inside a block.
  const { OAuthParameters: oauth, ...given } = declared.AuthParameters as Record<string, object | undefined>
  const AuthParameters = {
    InvocationHttpParameters: {},
    OAuthParameters: oauth && { OAuthHttpParameters: {}, ...oauth },
    ...given,
  }
  return { ...update, AuthorizationType: declared.AuthorizationType, AuthParameters }
}

const fixedMemberOf = (declared: Members, revised: readonly string[], found: Found): string | undefined => {
  const { TargetArn } = declared.InvokeConfiguration as Members
  if (revised.includes('InvokeConfiguration') && TargetArn !== found.subscriber?.targetArn)
    return 'InvokeConfiguration.TargetArn'
  if (revised.includes('Type') && (declared.Type ?? 'UNORDERED') !== found.subscriber?.ordering) return 'Type'
  const replays = declared.StartingPosition === 'POINT_IN_TIME' || found.subscriber?.replay !== undefined
  return found.wasDeclared && replays ? START.find((member) => revised.includes(member)) : undefined
}

/**
 * Returns the update that applies the revised members, or as a `Left` the path of a member that no update can change.
 */
export const updateFor = (
  kind: Kind,
  declared: Members,
  revised: readonly string[],
  found: Found,
): E.Either<string, Members> => {
  const fixed = kind === 'subscribers' ? fixedMemberOf(declared, revised, found) : undefined
  if (fixed) return E.left(fixed)
  const update = Object.fromEntries(
    revised
      .filter((member) => ![...IDENTITY, ...START, 'Type'].includes(member))
      .map((member) => [member, declared[member] ?? defaultsUnder(found.quotas)[member] ?? {}]),
  )
  return E.right(kind === 'connections' ? updateOfConnection(update, declared) : update)
}
