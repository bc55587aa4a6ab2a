// What becomes of a value that cannot be known offline. That depends on the member that needs it.
import * as E from 'fp-ts/lib/Either.js'
import { checkEndpoint, Endpoint } from '../aggregates/connection/endpoint.js'
import { partitionOf, PARTITION, REGION } from '../aws/arn.js'
import type { AnyShape } from '../aws/shape.js'
import { readDocument } from '../support/json/document.js'
import { at, doubtsOf, entriesOf, itemsOf, scalar, scalarsIn, standInFrom, textOf, withMembers } from './node.js'
import type { Caveat, Node, Scalar } from './node.js'
import type { Definition, Findings } from './reading.js'

/** What a member is for. The first row that fits a path applies. */
const USES = [
  ['role', /^(Targets\[\d+\]\.|InvokeConfiguration\.)?RoleArn$/],
  ['label', /^Description$|^Tags\b|KmsKeyIdentifier$/],
  ['pattern', /^EventPattern$|(Filters\[\d+\]|EventsConfiguration)\.Pattern$/],
  ['link', /^(EventBusName|EventBusArn|EventSourceArn|ResourceArn|ConnectionArn|ScheduleExpression)$/],
  ['link', /^Policy(Document)?$/],
  ['endpoint', /^InvocationEndpoint$|\.AuthorizationEndpoint$/],
  ['credential', /^AuthParameters\./],
  ['queue', /(DeadLetterConfig|OnFailureConfiguration)\.Arn$/],
  ['json', /^Targets\[\d+\]\.Input$/],
] as const
export type Use = (typeof USES)[number][0] | 'other'

export const useOf = ({ kind }: Definition, path: string): Use =>
  path === 'Name' && (kind === 'classicBuses' || kind === 'buses')
    ? 'link'
    : (USES.find(([, paths]) => paths.test(path))?.[0] ?? 'other')

const ARN = new RegExp(`^arn:${PARTITION}:[a-z0-9-]+:(?!unknown-)(${REGION})?:(\\d{12}|aws)?:\\S+$`)

const isEndpoint = (text: string): boolean => Endpoint.is(text) && E.isRight(checkEndpoint('', text, true))

/** Returns the caveats of a scalar. A default that makes it unusable is a placeholder, and counts as unknown. */
const caveatsOf = (value: Scalar, isUsable: (text: string) => boolean): readonly Caveat[] => [
  ...(value.caveats ?? []),
  ...(value.defaults && doubtsOf(value).length === 0 && !isUsable(value.text) ? value.defaults : []),
]

/** Returns the scalar with all of its caveats. If it is a stand-in, its text has the form that the member needs. */
export const settled = (value: Scalar, use: Use, shape: AnyShape | undefined, { home }: Definition): Scalar => {
  if (!value.caveats && !value.defaults) return value
  const fitsShape = (text: string) => shape?.is(text) ?? true
  const isArn = (text: string) => ARN.test(text) && fitsShape(text)
  const arn = (service: string, resource: string) =>
    `arn:${partitionOf(home.region)}:${service}:${service === 'iam' ? '' : home.region}:${home.account}:${resource}`
  const orElse = (isUsable: (text: string) => boolean, standIn: string): Scalar => {
    const caveats = caveatsOf(value, isUsable)
    const isKept = doubtsOf({ ...value, caveats }).length === 0 || isUsable(value.text)
    return isKept ? { ...value, caveats } : { ...scalar(standIn, value.line), caveats }
  }
  switch (use) {
    case 'role':
      return orElse(isArn, arn('iam', 'role/unknown'))
    case 'queue':
      return orElse(isArn, arn('sqs', 'unknown'))
    case 'label':
    case 'credential':
      return shape?.name === 'text' ? orElse(fitsShape, 'unknown') : value
    case 'json':
      return doubtsOf(value).length > 0 && !readDocument(value.text)
        ? { ...value, text: JSON.stringify(value.text) }
        : value
    case 'endpoint': {
      const caveats = caveatsOf(value, isEndpoint)
      if (caveats.length === 0) return value
      // A host that was made up could be somebody's, so it goes under `.invalid`, which never resolves.
      if (isEndpoint(value.text)) return { ...value, text: value.text.replace(/^https?:\/\/[^/?:]+/i, '$&.invalid') }
      return standInFrom({ ...scalar('https://unknown.invalid/endpoint', value.line), caveats }, [value])
    }
    case 'pattern':
    case 'link':
    case 'other':
      return value
  }
}

/** Whether a stand-in is refused, warned of, or used silently. */
export const outcomeOf = (use: Use, { reason }: Caveat): 'error' | 'warning' | 'silence' => {
  if (reason === 'error') return 'error'
  if (use === 'role' || use === 'label') return 'silence'
  if (reason === 'unknown') return use === 'pattern' || use === 'link' ? 'error' : 'warning'
  return ['pattern', 'endpoint', 'credential', 'json'].includes(use) ? 'warning' : 'silence'
}

type Reason = Pick<Caveat, 'message' | 'remedy'>

/** Says why nothing can stand in for an ARN: not even its service is known. */
const unknownArn = (arn: Node | undefined): Reason | undefined => {
  if (arn?.kind !== 'scalar' || ARN.test(arn.text)) return undefined
  const caveats = caveatsOf(arn, (text) => text.startsWith('smk://'))
  if (caveats.some(({ reason }) => reason === 'error')) return undefined
  return caveats.find(({ reason }) => reason === 'unknown') ?? caveats[0]
}

const BROKER_BLOCK = /^(ManagedStreamingKafka|SelfManagedKafka|ActiveMQBroker|RabbitMQBroker)Parameters$/

const reasonToSkip = ({ kind, members }: Definition): Reason | undefined => {
  const bus = textOf(
    kind === 'classicBuses' ? at(members, 'Name') : (at(members, 'EventBusName') ?? at(members, 'EventSourceArn')),
  )
  if (/(^|\/)aws\.partner\//.test(bus ?? '') || (kind === 'classicBuses' && at(members, 'EventSourceName')))
    return {
      message: 'ledgerbus has no partner buses.',
      remedy: "Use a bus of your own, and publish the partner's events to it.",
    }
  if (kind === 'subscribers') return unknownArn(at(members, 'InvokeConfiguration', 'TargetArn'))
  if (kind === 'pipes') {
    const isFromBroker =
      /^(arn:[^:]*:(kafka|mq):|smk:)/.test(textOf(at(members, 'Source')) ?? '') ||
      [...entriesOf(at(members, 'SourceParameters')).keys()].some((block) => BROKER_BLOCK.test(block))
    if (isFromBroker)
      return {
        message: 'ledgerbus reads neither Kafka nor Amazon MQ.',
        remedy: 'Pipes from SQS, Kinesis and DynamoDB run here.',
      }
    return ['Source', 'Enrichment', 'Target'].map((member) => unknownArn(at(members, member))).find(Boolean)
  }
  if (kind !== 'busPolicies' && kind !== 'resourcePolicies') return undefined
  // A policy with a stand-in would grant something that the real one does not. So would leaving out a Deny.
  const policy = withMembers(members, { EventBusName: undefined, ResourceArn: undefined })
  const scalars = scalarsIn(policy)
  if (scalars.some(({ text }) => /\bDeny\b/.test(text))) return undefined
  const doubts = scalars.flatMap(doubtsOf)
  return doubts.every(({ reason }) => reason === 'unknown') ? doubts[0] : undefined
}

/** Returns the definition without what cannot run here, or `undefined` if nothing is left. */
export const withoutSkipped = (definition: Definition, { skipped, warnings }: Findings): Definition | undefined => {
  const { kind, origin, members } = definition
  if (members.kind !== 'map') return definition
  const reason = reasonToSkip(definition)
  if (reason) {
    const isUnknown = 'key' in reason
    const message = isUnknown
      ? `It is left out, because a value that it needs is not known. ${reason.message}`
      : reason.message
    for (const notices of isUnknown ? [skipped, warnings] : [skipped])
      notices.push({ ...origin, message, remedy: reason.remedy })
    return undefined
  }
  // Every account has the default bus already.
  if (kind === 'classicBuses' && textOf(at(members, 'Name')) === 'default') return undefined
  if (kind === 'connections') {
    const auth = at(members, 'AuthParameters')
    const link = at(members, 'InvocationConnectivityParameters') ?? entriesOf(auth).get('ConnectivityParameters')
    if (!link) return definition
    const message = 'ledgerbus has no private networks, so the connectivity parameters are ignored.'
    warnings.push({ ...origin, line: link.line, message, remedy: 'Route its destinations.', leavesUnread: true })
    const AuthParameters = auth && withMembers(auth, { ConnectivityParameters: undefined })
    return {
      ...definition,
      members: withMembers(members, { InvocationConnectivityParameters: undefined, AuthParameters }),
    }
  }
  const targets = at(members, 'Targets')
  if (kind !== 'rules' || targets?.kind !== 'list') return definition
  const kept = itemsOf(targets).filter((target, index) => {
    const unknown = unknownArn(entriesOf(target).get('Arn'))
    if (!unknown) return true
    const message = `Targets[${index}] is left out, because its ARN is not known. ${unknown.message}`
    for (const notices of [skipped, warnings])
      notices.push({ ...origin, line: target.line, message, remedy: unknown.remedy })
    return false
  })
  return { ...definition, members: withMembers(members, { Targets: { ...targets, items: kept } }) }
}
