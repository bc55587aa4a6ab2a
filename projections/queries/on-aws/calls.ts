// Reads the calls that were seen on a rule or a subscriber on AWS, and gives `history`, `show` and `diff` what they
// show. Whatever no evidence gives is unknown, which is never the same as absent.
import type { CallObserved, RuleObserved } from '../../../domain/aws-import/events.js'
import {
  ruleHistoryOf,
  type KnownRule,
  type ObservedRuleVersion,
  isDescription,
} from '../../../domain/aws-import/rule-history.js'
import { parseArn, parseResourceArn } from '../../../domain/aws/arn.js'
import type { DomainEvent } from '../../../domain/catalogue.js'
import type { RecordedEvent } from '../../../domain/event-sourcing/recorded.js'
import { categoryOf, idOf, streams } from '../../../domain/event-sourcing/streams.js'
import { readRange, retainedIn } from '../../ledger/read-stream.js'
import type { ResourceEntry } from '../../resources/directory.js'
import { describeRule } from '../../resources/rules.js'
import type { QueryContext } from '../context/query.js'
import { iso } from '../context/time.js'
import { sentences } from '../context/wording.js'
import { changesBetween, type FieldChange } from '../history/changes.js'
import { subjectOf, type HistoryEntry, type Subject } from '../history/entries.js'
import { fieldsOf, ruleFields, type Fields } from '../history/fields.js'
import type { ResourceVersion } from '../readers/versions.js'
import { stepsWithoutEventOf, stepInWords } from './steps.js'

type RecordedCall = RecordedEvent<CallObserved>

export const actorIn = (call: CallObserved): string =>
  isDescription(call) ? 'import' : (call.actor ?? call.invokedBy ?? 'an unknown caller')

const evidenceIn = (context: QueryContext, id: string) =>
  readRange(context, streams.evidence(id), retainedIn(context, streams.evidence(id)))

const isCall = (recorded: RecordedEvent<DomainEvent>): recorded is RecordedCall =>
  recorded.event.type === 'CallObserved'

export type RuleOnAws = ObservedRuleVersion & { readonly recorded: RecordedCall }

/** Lists the rule as each call left it, in the order of AWS's times. Refused calls are among them. */
export const ruleOnAws = async (context: QueryContext, { id }: ResourceEntry): Promise<RuleOnAws[]> => {
  const records = await evidenceIn(context, id)
  const calls = new Map(records.filter(isCall).map((recorded) => [recorded.event, recorded]))
  const history = ruleHistoryOf(records[0]!.event as RuleObserved, [...calls.keys()])
  return history.map((version) => ({ ...version, recorded: calls.get(version.call)! }))
}

export const isAccepted = ({ call }: ObservedRuleVersion): boolean => call.errorCode === undefined

export const NOTHING_KNOWN: KnownRule = { rule: undefined, unknown: [], knowsAllTargets: false }

/** These follow from the rule's ARN, or are in no evidence. */
const NOT_SHOWN = ['Name', 'Arn', 'EventBusName', 'CreatedBy']

export const knownFields = ({ rule, unknown, knowsAllTargets }: KnownRule): Fields => {
  // Only a deletion leaves no rule and no doubt about its targets.
  if (!rule) return Object.assign(new Map(), { isUnknown: () => !knowsAllTargets })
  const fields = new Map([...ruleFields(rule)].filter(([path]) => ![...NOT_SHOWN, ...unknown].includes(path)))
  const isUnknown = (path: string, wasKnown = false): boolean => {
    const target = /^Targets\[.*?\]/.exec(path)?.[0]
    // A target that was known, and is no longer among them, was seen to be removed.
    if (target && !fields.has(`${target}.Arn`)) return !knowsAllTargets && !wasKnown
    return !fields.has(path) && unknown.some((each) => path === each || path.startsWith(`${each}.`))
  }
  return Object.assign(fields, { isUnknown })
}

/** Gives the rule's versions as if this ledger had recorded each call when AWS did, with AWS's caller. */
export async function* ruleVersionsOnAws(
  context: QueryContext,
  resource: ResourceEntry,
): AsyncGenerator<ResourceVersion<KnownRule>> {
  const versions = (await ruleOnAws(context, resource)).filter(isAccepted)
  for (const { call, changes, recorded, ...state } of versions) {
    const { account, region } = parseArn(resource.arn)
    const caller = { account, region, keyLabel: actorIn(call), verified: true, requestId: call.requestId ?? '' }
    const last = { ...recorded, timeMs: call.timeMs, cause: call.operation, caller }
    yield { state, sinceMs: call.timeMs, last, events: isDescription(call) ? [] : changes }
  }
  // A dead letter or a log may name a rule of which nothing else is known.
  const [opening] = versions.length === 0 ? await evidenceIn(context, resource.id) : []
  if (opening) yield { state: NOTHING_KNOWN, sinceMs: opening.timeMs, last: opening, events: [] }
}

const DEAD_LETTERS_MAX = 5

export const showRuleOnAws = async (
  context: QueryContext,
  resource: ResourceEntry,
  { rule, unknown, knowsAllTargets }: KnownRule,
  atMs: number,
) => {
  const members = Object.entries(rule ? describeRule(rule) : { Name: resource.name, Arn: resource.arn })
  const described = Object.fromEntries(members.filter(([name]) => name !== 'CreatedBy' && !unknown.includes(name)))
  const state = rule ? (unknown.includes('State') ? 'in an unknown state' : rule.state) : undefined
  const steps = await stepsWithoutEventOf(context, resource, DEAD_LETTERS_MAX + 1)
  const earlier = steps.filter(({ timeMs = 0 }) => timeMs <= atMs)
  return {
    described: { ...described, Targets: rule?.targets.map(({ target }) => target) },
    condition:
      rule || knowsAllTargets
        ? `${state ?? 'deleted'} on AWS, as far as the evidence shows`
        : 'on AWS, and known only by name',
    notes: [
      'Changes that no imported record shows were not seen.',
      ...(rule && unknown.length > 0 ? [`No evidence gives ${unknown.join(', ')}.`] : []),
      ...(knowsAllTargets
        ? []
        : ['It may have targets that were not seen. The output of ListTargetsByRule would show them.']),
      ...earlier
        .slice(0, DEAD_LETTERS_MAX)
        .map((step) => `Of an event that is not known, because the body has no id: ${stepInWords(step)}`),
      ...(earlier.length > DEAD_LETTERS_MAX ? ['There are more such records.'] : []),
    ],
  }
}

const callEntry = (
  subject: Subject,
  { event: call, position }: RecordedCall,
  changes: readonly FieldChange[],
  isOrderAssumed = false,
): HistoryEntry => {
  const { operation, invokedBy, userAgent, requestId, errorCode, errorMessage = '', failedTargetIds, request } = call
  const what = `${subject.kind} ${subject.name}`
  const through = invokedBy && call.actor ? ` through ${invokedBy}` : ''
  const summary = isDescription(call)
    ? `A saved description of ${what} was imported. It does not show who changed what, or when.`
    : sentences(
        `${actorIn(call)} called ${operation}${through} for ${what} on AWS${errorCode ? ` and was refused: ${errorCode}` : ''}.`,
        failedTargetIds.length > 0 && `It failed for ${failedTargetIds.join(', ')}, and changed nothing of those.`,
        !request && !errorCode && 'CloudTrail left the request out, so what it changed is not known.',
        isOrderAssumed && 'Another call has the same second, so their order was assumed.',
      )
  return {
    type: call.type,
    time: iso(call.timeMs),
    summary,
    ...subject,
    operation,
    by: actorIn(call),
    events: [call.type],
    changes,
    refusal: errorCode === undefined ? undefined : { code: errorCode, message: errorMessage },
    onAws: { invokedBy, userAgent, requestId, isOrderAssumed: isOrderAssumed || undefined },
    position: String(position),
  }
}

const ruleEntries = async (context: QueryContext, resource: ResourceEntry): Promise<HistoryEntry[]> => {
  let before = knownFields(NOTHING_KNOWN)
  return (await ruleOnAws(context, resource)).map((version) => {
    const [after, isSaved] = [knownFields(version), isDescription(version.call)]
    const changes = isAccepted(version) ? changesBetween(before, after, isSaved ? [] : version.changes) : []
    if (isAccepted(version)) before = after
    return callEntry(subjectOf(resource), version.recorded, changes, version.isOrderAssumed)
  })
}

/** A trail does not show what a subscriber was before a call, and it hides the filters. */
const subscriberEntries = (subject: Subject, calls: readonly RecordedCall[]): HistoryEntry[] =>
  calls.map((recorded) => {
    const { request: { SubscriberArn, ClientToken, ...given } = {}, hidden, errorCode } = recorded.event
    const changes: FieldChange[] = [
      ...[...fieldsOf(given)].map(([path, { value }]) => ({ path, to: value, unknown: 'from' as const })),
      ...hidden.map((path) => ({ path, unknown: 'both' as const })),
    ]
    return callEntry(subject, recorded, errorCode === undefined ? changes : [])
  })

/** Lists the calls that were seen on an imported resource. */
export const callsOnAws = async (context: QueryContext, resource: ResourceEntry): Promise<HistoryEntry[]> => {
  if (resource.kind === 'rule') return ruleEntries(context, resource)
  if (resource.kind !== 'subscriber') return []
  return subscriberEntries(subjectOf(resource), (await evidenceIn(context, resource.id)).filter(isCall))
}

/** Lists the calls on subscribers of which no Describe was imported, and which the directory therefore lacks. */
export const callsOnUndescribed = async (context: QueryContext, given?: string): Promise<HistoryEntry[]> => {
  const { streams: heads, directory } = context.projections
  const entries: HistoryEntry[][] = []
  for (const [stream] of heads.all()) {
    if (categoryOf(stream) !== 'evidence' || directory.byId(idOf(stream))) continue
    const calls = (await evidenceIn(context, idOf(stream))).filter(isCall)
    const memberIn = (member: string) =>
      calls.map(({ event }) => event.request?.[member]).find((each) => typeof each === 'string')
    const arn = memberIn('SubscriberArn')
    const name = memberIn('Name') ?? parseResourceArn(arn ?? '').name
    const isMeant = given === undefined || given === name || parseResourceArn(given).id === idOf(stream)
    if (isMeant) entries.push(subscriberEntries({ kind: 'subscriber', name, arn, imported: true }, calls))
  }
  return entries.flat()
}
