// Builds the rows of `history`, each with the sentence that describes it.
import { parseArn } from '../../../domain/aws/arn.js'
import type { DomainEvent } from '../../../domain/catalogue.js'
import type { Caller, RecordedEvent } from '../../../domain/event-sourcing/recorded.js'
import type { CallRefused } from '../../../domain/server/events.js'
import type { ResourceEntry } from '../../resources/directory.js'
import { kindsBy, type ResourceKind } from '../../resources/kinds.js'
import type { MaybeDamaged } from '../readers/damage.js'
import type { Revocation } from '../context/query.js'
import { fullNameOf } from '../context/resolve-name.js'
import { iso } from '../context/time.js'
import { plural, phraseFor, type Phrases } from '../context/wording.js'
import { itemOf } from '../context/terms.js'
import { changesBetween, type FieldChange } from './changes.js'
import type { Fields } from './fields.js'
import { titleOf } from './named.js'
import { actorOf, type ResourceVersion } from '../readers/versions.js'

/** The resource that a call was about. A refused call may name one that has never existed, or none at all. */
export interface Subject {
  readonly kind?: ResourceKind
  readonly name?: string
  readonly arn?: string
  readonly imported?: true
}

/** One call, or one change that the server made by itself. */
export interface HistoryEntry extends Subject, MaybeDamaged {
  /** The type of the call's first domain event. */
  readonly type: DomainEvent['type']
  /** What to call the resource in another query. A refused call has none. */
  readonly reference?: string
  readonly time: string
  readonly summary: string
  /** The API operation, or the part of the server. */
  readonly operation: string
  readonly by: string
  readonly caller?: Caller
  readonly events: readonly DomainEvent['type'][]
  readonly changes: readonly FieldChange[]
  /** The filter version that this call started. */
  readonly filterVersion?: number
  /** Set if this call resumed a subscriber. */
  readonly resumePosition?: 'LATEST' | 'LAST_PROCESSED'
  readonly redriven?: number
  readonly dismissed?: number
  readonly refusal?: Omit<CallRefused, 'type' | 'resource'>
  /** Set for a call that was seen on AWS. `time` is then AWS's, and `by` is the caller's ARN. */
  readonly onAws?: {
    /** The service that called for them, such as CloudFormation. */
    readonly invokedBy?: string
    readonly userAgent?: string
    readonly requestId?: string
    readonly isOrderAssumed?: true
  }
  /** The position of the call's last record, as `log` shows it. */
  readonly position: string
}

export const subjectOf = (resource: ResourceEntry): Subject & Required<Pick<Subject, 'kind' | 'name' | 'arn'>> => {
  const { kind, arn, imported } = resource
  return { kind, name: fullNameOf(resource), arn, imported }
}

const entryOf = (
  last: RecordedEvent<DomainEvent>,
  subject: Subject,
  summary: string,
  events: readonly DomainEvent[] = [last.event],
): HistoryEntry => ({
  type: (events[0] ?? last.event).type,
  time: iso(last.timeMs),
  summary,
  ...subject,
  operation: last.cause,
  by: actorOf(last),
  caller: last.caller,
  events: events.map(({ type }) => type),
  changes: [],
  position: String(last.position),
})

const whoIn = ({ caller }: RecordedEvent<unknown>): string =>
  caller?.source === undefined ? (caller?.keyLabel ?? 'The server') : `${caller.keyLabel}, applying ${caller.source},`

const targetsInWords = (ids: readonly string[]): string => `target${ids.length === 1 ? '' : 's'} ${ids.join(', ')}`

const phrasesOf = (point: 'created' | 'deleted'): Phrases =>
  Object.fromEntries([...kindsBy(point).keys()].map((type) => [String(type), `${point} %`]))

/** What each domain event did, with `%` for the resource. One that only replaces fields has no row. */
const ACTIONS: Phrases = {
  ...phrasesOf('created'),
  ...phrasesOf('deleted'),
  BusPolicyPut: 'set the policy of %',
  BusPolicyDeleted: 'deleted the policy of %',
  BusShared: ({ account }) => `shared % with account ${account}`,
  BusUnshared: ({ account }) => `stopped sharing % with account ${account}`,
  BusActivated: 'activated %',
  BusDeletionStarted: 'began deleting %',
  BusDeletionFailed: 'could not delete %',
  ClassicBusPolicyPut: 'set the policy of %',
  ClassicBusPolicyDeleted: 'deleted the policy of %',
  ClassicBusRetentionChanged: 'changed how long events are kept on %',
  RuleStateChanged: ({ state }) => `${state === 'DISABLED' ? 'disabled' : 'enabled'} %`,
  RuleTargetsPut: ({ targets }) => `put ${targetsInWords(targets.map(({ target }) => target.Id))} on %`,
  ReplayRequested: 'started %',
  ReplayStarted: 'began to publish the events of %',
  ReplayCompleted: 'completed %',
  ReplayCancellationRequested: 'asked to cancel %',
  ReplayCancelled: 'cancelled %',
  ReplayFailed: 'gave up %',
  PipeStartRequested: 'started %',
  PipeStopRequested: 'stopped %',
  PipeDeletionRequested: 'began deleting %',
  PipeTransitionFinished: 'finished the change to %',
  PipeTransitionFailed: 'could not finish the change to %',
  PipeFailing: 'found that % keeps failing',
  PipeRecovered: 'found that % works again',
  PipeRetentionChanged: 'changed how long the records that were read are kept for %',
  SubscriberProvisioned: 'finished provisioning %',
  SubscriberStopped: 'stopped %',
  SubscriberResumed: ({ position }) =>
    `resumed % at ${position}, ${position === 'LATEST' ? 'skipping' : 'keeping'} its backlog`,
  SubscriberRevoked: 'revoked %',
  EventSourceRevoked: 'revoked %',
  WebhookCredentialRotated: ({ isReinstated }) =>
    `${isReinstated ? 'reinstated an earlier' : 'rotated the'} credential of %`,
  WebhookGraceEnded: 'retired the previous credential of %',
  WebhookCredentialRevealed: 'read the credential of %',
  ApiDestinationSigningSet: 'set the signing secrets of %',
  ApiDestinationSecretsRetired: 'stopped signing with an older secret of %',
  ApiDestinationSigningStopped: 'stopped signing the requests to %',
  ConnectionAuthorized: 'authorized %',
  ConnectionAuthorizationFailed: ({ final }) =>
    `deauthorized %${final ? '' : ', which kept its credentials for further attempts'}`,
  ConnectionDeauthorized: 'deauthorized %',
}

const actionInWords = (event: DomainEvent, what: string, changes: readonly FieldChange[]): string | undefined => {
  if (event.type === 'RuleTargetsRemoved')
    return `removed ${targetsInWords(changes.flatMap(({ path }) => /^Targets\[(.*)\]\.Arn$/.exec(path)?.[1] ?? []))} from ${what}`
  const tagging = /(Un)?tagged$/i.exec(event.type)?.[0].toLowerCase()
  return tagging ? `${tagging} ${what}` : phraseFor(ACTIONS, event)?.replace('%', () => what)
}

const dropsSourcePattern = ({ path, to }: FieldChange): boolean =>
  to === undefined && /^Configuration\.\w+\.Pattern$/.test(path)

/** Builds the row for one version of a resource. `before` is absent for the first. A target's `owner` is its rule. */
export const versionEntry = (
  resource: ResourceEntry,
  before: Fields | undefined,
  version: ResourceVersion<Fields>,
  owner = resource,
): HistoryEntry => {
  const { state, last, events } = version
  const changes = changesBetween(before ?? new Map(), state, events)
  const filterVersion = events.find((event) => event.type === 'SubscriberFiltersChanged')?.version
  const resumePosition = events.find((event) => event.type === 'SubscriberResumed')?.position
  const what = titleOf(owner)

  const imported = before
    ? `Another Describe of ${what} was imported. It does not show who changed what in between.`
    : `The ${what} was imported from AWS.`
  const widening = changes.some(dropsSourcePattern) ? ' without a Pattern, which widened it to every event' : ''
  // Every UpdatePipe passes through UPDATING, even one that changes nothing.
  const isIdle = changes.every(({ path }) => path === 'CurrentState')
  const action =
    events.map((event) => actionInWords(event, what, changes)).find(Boolean) ??
    `updated ${what}${isIdle ? ', which changed no field' : widening}`
  const summary = resource.imported
    ? imported
    : `${whoIn(last)} ${action}${filterVersion ? `, starting filter version ${filterVersion}` : ''}.`
  return { ...entryOf(last, subjectOf(resource), summary, events), changes, filterVersion, resumePosition }
}

/** Builds the row for a redrive or a dismissal of `count` events. */
export const undeliveredEntry = (resource: ResourceEntry, last: RecordedEvent<DomainEvent>, count: number) => {
  const [action, counted] =
    last.event.type === 'DeliveriesRedriven'
      ? [`redrove ${plural(count, last.event.missed ? 'missed event' : itemOf(resource))} to`, { redriven: count }]
      : [`dismissed ${plural(count, `undelivered ${itemOf(resource)}`)} of`, { dismissed: count }]
  return { ...entryOf(last, subjectOf(resource), `${whoIn(last)} ${action} ${titleOf(resource)}.`), ...counted }
}

/** Builds the row for a revocation, which is all that a bus's owner sees of another account's resource. */
export const revocationEntry = ({ resource, recorded }: Revocation): HistoryEntry => ({
  ...entryOf(
    recorded,
    subjectOf(resource),
    `${whoIn(recorded)} revoked ${titleOf(resource)} of account ${parseArn(resource.arn).account}.`,
  ),
  changes: [{ path: 'Revoked', to: true }],
})

export const refusalEntry = (recorded: RecordedEvent<CallRefused>, subject: Subject): HistoryEntry => {
  const { type, resource, ...refusal } = recorded.event
  const { code, entries } = refusal
  const what = [subject.kind, subject.name ?? subject.arn].filter(Boolean).join(' ')
  const outcome =
    entries === undefined ? 'was refused' : `had ${entries} ${entries === 1 ? 'entry' : 'entries'} refused`
  const summary = `${whoIn(recorded)} called ${recorded.cause}${what && ` for ${what}`} and ${outcome}: ${code}.`
  return { ...entryOf(recorded, subject, summary), refusal }
}
