// A set-up is what reading sources gives. The server, the test bus and what-if all take the same one.
import { parseArn, resourceArn } from '../aws/arn.js'
import { isMap } from '../aws/shape.js'
import type { AccountRegion } from '../event-sourcing/streams.js'

export type Members = Readonly<Record<string, unknown>>

/** The kinds of resource in a set-up. README.md says which request each one holds. */
export const SET_UP_KINDS = [
  'classicBuses',
  'buses',
  'busPolicies',
  'resourcePolicies',
  'connections',
  'apiDestinations',
  'eventSources',
  'archives',
  'rules',
  'subscribers',
  'pipes',
] as const
export type SetUpKind = (typeof SET_UP_KINDS)[number]

/** A place in a source. A problem with a whole file has only `file`. */
export interface Place {
  readonly file: string
  readonly line?: number
  readonly stack?: string
  readonly logicalId?: string
}

/** Where a resource is defined. For Terraform, the logical id is the resource's address. */
export interface Origin extends Required<Place> {
  /** The construct that CDK made it from, such as `Orders/Handler/Resource`. */
  readonly constructPath?: string
}

/** An error, a warning or something skipped. Both texts are whole sentences, and neither holds a secret. */
export interface Notice extends Place {
  readonly message: string
  readonly remedy: string
  /** It warns that part of a source was not read, so a comparison cannot tell whether that part changes. */
  readonly leavesUnread?: true
  /** A hash of what was skipped or left unread. If two set-ups have the same one, that part does not change. */
  readonly digest?: string
}

export const placeInWords = ({ file, line, logicalId }: Place): string =>
  `${file}${line === undefined ? '' : `:${line}`}${logicalId === undefined ? '' : ` (${logicalId})`}`

export const noticeInWords = (notice: Notice): string => `${placeInWords(notice)}: ${notice.message} ${notice.remedy}`

/** A member whose value was made up, wholly or in part, because only AWS knows it. */
export interface StandIn {
  /** The member, such as `EventPattern` or `Targets[0].Arn`. */
  readonly path: string
  /** AWS would generate the name, or the value cannot be known offline. */
  readonly reason: 'generated-name' | 'unknown'
  /** The key under which the user can supply the real value. */
  readonly key: string
}

export interface SetUpResource {
  readonly kind: SetUpKind
  readonly home: AccountRegion
  /** It identifies the resource by account, region, kind, bus and name, as a declaration's key does. */
  readonly key: string
  /** A policy has the name of its bus. */
  readonly name: string
  /** It is a pending ARN if the real one holds an id that is made at creation. A policy has the ARN of its bus. */
  readonly arn: string
  readonly origin: Origin
  /** The request that would create it, with secrets in clear. Any text in it may hold pending ARNs. */
  readonly members: Members
  readonly standIns: readonly StandIn[]
  /** The members that hold a secret, spelled as the path of a stand-in is. */
  readonly secretPaths: readonly string[]
  /** It is a bus that a source names and none defines. It is created if it is missing, and never changed or deleted. */
  readonly isImplied?: true
}

/** A resource of another service that the set-up refers to, such as a function. An alias has its function's origin. */
export interface OtherResource {
  readonly origin: Origin
  /** The type as the source gives it, such as `AWS::SQS::Queue`. */
  readonly type: string
  readonly arn: string
}

export interface Stack {
  readonly name: string
  readonly home: AccountRegion
  readonly file: string
  /** The name of the stack that this one is nested in. */
  readonly parent?: string
  /** It is a Terraform plan, which also holds the state that it starts from. `readSetUp` reads that with `baseline`. */
  readonly hasBaseline?: true
}

export interface SetUp {
  /** Every stack that was read, even one that has no resource here. */
  readonly stacks: readonly Stack[]
  /** Each comes after those that it refers to. */
  readonly resources: readonly SetUpResource[]
  readonly others: readonly OtherResource[]
  /** The resources and targets that were left out. A rule that lost a target is among `resources` too. */
  readonly skipped: readonly Notice[]
  readonly warnings: readonly Notice[]
  /** The names and ARNs of what the stacks have on AWS, if `describe-stack-resources` was among the sources. */
  readonly physicalIds?: readonly string[]
  /** The secret texts, for `withoutSecrets`. So a set-up must never be printed or logged whole. */
  readonly secrets: readonly string[]
}

/** Reads a rule's `EventBusName`, which is a name or the ARN of a bus that may be in another account. */
export const busNamedBy = (nameOrArn: string, home: AccountRegion): { name: string; home: AccountRegion } => {
  const { account, region, resource } = parseArn(nameOrArn)
  return resource.startsWith('event-bus/')
    ? { name: resource.slice('event-bus/'.length), home: { account, region } }
    : { name: nameOrArn, home }
}

const PENDING_ID = 'pending'.padEnd(25, '0')
const PENDING_ARN = new RegExp(
  `arn:[a-z-]+:events:[a-z0-9-]+:\\d{12}:[a-z2-]+(?:/[\\w.-]{1,256}){1,2}/${PENDING_ID}`,
  'g',
)

/** The ARN of a resource that is yet to be created. It is well formed, so a request that holds it can be validated. */
export const pendingArn = (home: AccountRegion, kind: Parameters<typeof resourceArn>[1], name: string): string =>
  resourceArn(home, kind, name, PENDING_ID)

/** Returns a request with each text changed. */
export const mapTexts = (value: unknown, change: (text: string, path: string) => unknown, path = ''): unknown => {
  if (typeof value === 'string') return change(value, path)
  if (Array.isArray(value)) return value.map((item, index) => mapTexts(item, change, `${path}[${index}]`))
  if (!isMap(value)) return value
  const prefix = path && `${path}.`
  return Object.fromEntries(Object.entries(value).map(([name, each]) => [name, mapTexts(each, change, prefix + name)]))
}

/** Replaces each pending ARN, wherever it stands. `parseResourceArn` gives its account, region, kind and name. */
export const withCreatedArns = (members: Members, arnFor: (pending: string) => string): Members =>
  mapTexts(members, (text) => text.replace(PENDING_ARN, (pending) => arnFor(pending))) as Members

export const pendingArnsIn = (members: Members): string[] => JSON.stringify(members).match(PENDING_ARN) ?? []

export const MASK = '****'

/** Masks the secrets in a text that may quote a request, such as the API's refusal. */
export const withoutSecrets = (text: string, secrets: readonly string[]): string =>
  secrets
    .flatMap((secret) => (secret === '' ? [] : [secret, JSON.stringify(secret).slice(1, -1)]))
    .sort((a, b) => b.length - a.length)
    .reduce((masked, secret) => masked.replaceAll(secret, MASK), text)
