// What the table of kinds says about each kind of resource, and the parts that several kinds have in common.
import * as E from 'fp-ts/lib/Either.js'
import type { ApiDestination } from '../../aggregates/api-destination/state.js'
import type { Archive } from '../../aggregates/archive/state.js'
import type { Bus } from '../../aggregates/bus/state.js'
import type { ClassicBus } from '../../aggregates/classic-bus/state.js'
import type { Connection } from '../../aggregates/connection/state.js'
import type { EventSource } from '../../aggregates/event-source/state.js'
import type { Pipe } from '../../aggregates/pipe/state.js'
import type { Rule } from '../../aggregates/rule/state.js'
import type { Subscriber } from '../../aggregates/subscriber/state.js'
import type { Quotas } from '../../aws/quotas.js'
import { isMap, type Shape } from '../../aws/shape.js'
import { tagListOf, tagsFrom, type Tags } from '../../aws/tags.js'
import type { Subscription } from '../../delivery/subscription.js'
import type { Result } from '../../event-sourcing/refusal.js'
import type { AccountRegion } from '../../event-sourcing/streams.js'
import type { Members, Notice } from '../../templates/set-up.js'

interface Named<State> {
  byName(home: AccountRegion, name: string): State | undefined
}

interface ByArn<State> {
  byArn(arn: string): State | undefined
}

interface ById<State> {
  byId(id: string): State | undefined
}

/** The resources that exist now. The projections have this shape. */
export interface Existing {
  readonly buses: Named<Bus> & ById<Bus>
  readonly subscribers: ById<Subscriber> & {
    byName(busId: string, account: string, name: string): Subscriber | undefined
  }
  readonly eventSources: Named<EventSource>
  readonly connections: Named<Connection> & ByArn<Connection>
  readonly apiDestinations: Named<ApiDestination> & ByArn<ApiDestination>
  readonly classicBuses: { find(arn: string): ClassicBus | undefined }
  readonly rules: ByArn<Rule>
  readonly archives: Named<Archive>
  readonly pipes: Named<Pipe>
  retentionWindowStartMs(busId: string, nowMs: number): number
}

/** The clock and the settings that a decision depends on. */
export interface DryRunContext {
  readonly nowMs: number
  readonly quotas: Quotas
  readonly allowLocalTargets: boolean
  readonly policyBytesMax: number
  /** Whether the server can call a service of AWS's, such as `sqs`. A dry run with no server does not know. */
  readonly hasEndpoint?: (service: string) => boolean
  /** It is given only if a server is about to create the resource. */
  readonly existing?: Existing
}

/** The id that a dry run gives everything that it creates. */
export const ID = 'a'.repeat(25)

export type Warning = Pick<Notice, 'message' | 'remedy'>

export type Call = readonly [operation: string, request: Members]

/** The kinds that another declaration can refer to by name. */
export type Referent = 'buses' | 'classicBuses' | 'connections' | 'apiDestinations'

/** A declaration whose resource exists, and which has changed since it was last applied. */
export interface Change<Request, State> {
  readonly request: Request
  readonly found: State
  /** The parts that were added, altered or removed, apart from tags. */
  readonly revised: readonly string[]
  /** False if nothing is known of what was last applied, in which case every declared part is revised. */
  readonly wasDeclared: boolean
  readonly quotas: Quotas
}

export interface KindDefinition<Request = Members, State extends { readonly arn: string } = { readonly arn: string }> {
  /** What a sentence calls it. */
  readonly label: string
  readonly api: 'v2' | 'classic' | 'pipes'
  /** The request that creates it. */
  readonly request: Shape<Request>
  /** The member that holds its name, or for a policy, that of its bus. */
  readonly nameIn: string
  /** The member that holds its bus, if its name is unique only there. */
  readonly busIn?: string
  /**
   * The members that refer to another resource, where `*` is each item of a list. That resource must exist, except that
   * a `target` may also be any ARN.
   */
  readonly references?: Readonly<Record<string, Referent | 'target'>>
  readonly holdsSecrets?: true
  /** Changes with the same queue are made in order, and the others at once. By default a kind has one queue. */
  queueOf?(members: Members): unknown
  find(existing: Existing, home: AccountRegion, request: Request): State | undefined
  /** Decides the request as a create in an empty account, and returns the subscriptions that it would make. */
  dryRun(request: Request, home: AccountRegion, context: DryRunContext): Result<readonly Subscription[]>
  create(request: Request): Call[]
  /** Returns the calls that apply the change, or as a `Left` the path of a member that no update can change. */
  update(change: Change<Request, State>): E.Either<string, Call[]>
  /** Returns the calls that delete it, or none if it is gone. Without this, it outlives its place in a stack. */
  remove?(existing: Existing, arn: string): Call[]
  /** Splits the members into the parts that are compared and applied one by one. The default is each member. */
  partsOf?(members: Members): Members
  /** Lists the parts that must be applied again, though their declaration has not changed. */
  lapsed?(found: State, request: Request, existing: Existing, context: DryRunContext): string[]
  /** Says what is wrong with a resource that is as declared. */
  warningOf?(found: State, existing: Existing): Warning | undefined
}

/** The classic API takes a list of tags, and the others take a map. */
export const tagsOf = ({ Tags = {} }: Members): Tags =>
  isMap(Tags) ? (Tags as Tags) : tagsFrom(Tags as Parameters<typeof tagsFrom>[0])

export const TAGGING = {
  v2: {
    tag: (ResourceArn: string, Tags: Tags): Call => ['TagResource', { ResourceArn, Tags }],
    untag: (ResourceArn: string, TagKeys: string[]): Call => ['UntagResource', { ResourceArn, TagKeys }],
  },
  classic: {
    tag: (ResourceARN: string, tags: Tags): Call => ['TagResource', { ResourceARN, Tags: tagListOf(tags) }],
    untag: (ResourceARN: string, TagKeys: string[]): Call => ['UntagResource', { ResourceARN, TagKeys }],
  },
  pipes: {
    tag: (resourceArn: string, tags: Tags): Call => ['TagResource', { resourceArn, tags }],
    untag: (resourceArn: string, tagKeys: string[]): Call => ['UntagResource', { resourceArn, tagKeys }],
  },
} satisfies Record<KindDefinition['api'], unknown>

const TEXT_DEFAULTS: Members = { Description: '', KmsKeyIdentifier: '' }

/**
 * Returns the revised members, less those in `except`. One that is no longer declared goes back to its default, which
 * for a block is an empty one. An update leaves alone what it does not mention, so this keeps what was changed by hand.
 */
export const revisedMembers = (
  { request, revised }: Pick<Change<Members, unknown>, 'request' | 'revised'>,
  except: readonly string[],
  defaults: Members = {},
): Members =>
  Object.fromEntries(
    revised
      .filter((member) => !except.includes(member))
      .map((member) => [member, request[member] ?? defaults[member] ?? TEXT_DEFAULTS[member] ?? {}]),
  )

/** Returns the call that updates those members, or none if there are none. `naming` says which resource. */
export const updating = (operation: string, naming: Members, members: Members): Call[] =>
  Object.keys(members).length > 0 ? [[operation, { ...members, ...naming }]] : []

export const noSubscriptions = (decision: Result<unknown>): Result<readonly Subscription[]> => E.as(decision, [])
