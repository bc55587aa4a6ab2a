// Makes one set-up of what was read from all of the sources, whatever their kinds.
import * as E from 'fp-ts/lib/Either.js'
import { statementFor } from '../aggregates/classic-bus/permissions.js'
import type { PutPermissionRequest } from '../aggregates/classic-bus/requests.js'
import { classicBusArn, DEFAULT_BUS } from '../aggregates/classic-bus/state.js'
import { ruleArn } from '../aggregates/rule/state.js'
import { classicArn, parseResourceArn, partitionOf } from '../aws/arn.js'
import { isMap } from '../aws/shape.js'
import type { Refusal } from '../event-sourcing/refusal.js'
import type { AccountRegion } from '../event-sourcing/streams.js'
import { readPolicy } from '../policy/policy.js'
import { readDocument } from '../support/json/document.js'
import { digestOf } from './node.js'
import { noFindings, type Definition, type Findings, type Reading } from './reading.js'
import { requestOf, type Request } from './request.js'
import { withoutRecordedSecrets } from './secrets.js'
import {
  busNamedBy,
  mapTexts,
  noticeInWords,
  pendingArn,
  pendingArnsIn,
  placeInWords,
  SET_UP_KINDS,
  withoutSecrets,
} from './set-up.js'
import type { Members, Notice, SetUp, SetUpKind, SetUpResource } from './set-up.js'
import { withoutSkipped } from './stand-ins.js'

interface Bus {
  readonly kind: 'classicBuses' | 'buses'
  readonly name: string
  readonly home: AccountRegion
}

const isSameHome = (a: AccountRegion, b: AccountRegion): boolean => a.account === b.account && a.region === b.region

const busWithArn = (arn: unknown): Bus | undefined => {
  const { service, kind, name, account, region } = parseResourceArn(String(arn))
  if (service !== 'events' || (kind !== 'event-bus' && kind !== 'event-busv2')) return undefined
  return { kind: kind === 'event-bus' ? 'classicBuses' : 'buses', name, home: { account, region } }
}

const arnOfBus = ({ kind, name, home }: Bus): string =>
  kind === 'buses' ? pendingArn(home, 'event-busv2', name) : classicBusArn(home, name)

/** The bus that a resource is on, if its kind has one. */
const busUnder = (kind: SetUpKind, members: Members, home: AccountRegion): Bus | undefined =>
  kind === 'rules' || kind === 'busPolicies'
    ? { kind: 'classicBuses', ...busNamedBy((members.EventBusName as string | undefined) ?? DEFAULT_BUS, home) }
    : busWithArn(members.EventBusArn ?? members.ResourceArn ?? members.EventSourceArn)

const arnOf = (kind: SetUpKind, name: string, home: AccountRegion, members: Members, bus: Bus | undefined): string => {
  switch (kind) {
    case 'classicBuses':
    case 'buses':
      return arnOfBus({ kind, name, home })
    case 'busPolicies':
    case 'resourcePolicies':
      return arnOfBus(bus!)
    case 'rules':
      return ruleArn(arnOfBus(bus!), name)
    case 'archives':
      return classicArn(home, 'archive', name)
    case 'pipes':
      return `arn:${partitionOf(home.region)}:pipes:${home.region}:${home.account}:pipe/${name}`
    case 'connections':
      return pendingArn(home, 'connection', name)
    case 'apiDestinations':
      return pendingArn(home, 'api-destination', name)
    case 'subscribers':
      return pendingArn(home, 'subscriber', name)
    case 'eventSources': {
      const isPartner = 'PartnerEventsConfiguration' in (members.Configuration as Members)
      return pendingArn(home, `event-sourcev2/aws.${isPartner ? 'partner' : 'service'}`, name)
    }
  }
}

const resourceOf = ({ kind, origin, home: own }: Omit<Definition, 'members'>, request: Request): SetUpResource => {
  const bus = busUnder(kind, request.members, own)
  const isOnClassicBus = kind === 'rules' || kind === 'busPolicies'
  // A rule on another account's bus belongs with that bus, as its ARN says.
  const home = isOnClassicBus ? bus!.home : own
  const members: Record<string, unknown> = { ...request.members, ...(isOnClassicBus && { EventBusName: bus!.name }) }
  const name = (members.Name ?? members.ArchiveName ?? bus?.name) as string
  const scope = kind === 'rules' || kind === 'subscribers' ? `${bus!.name}/` : ''
  const key = `${home.account}:${home.region}:${kind}/${scope}${name}`
  const { standIns, secretPaths } = request
  return { kind, home, key, name, arn: arnOf(kind, name, home, members, bus), origin, members, standIns, secretPaths }
}

/** The statements of one PutPermission, or the reason that it has none. */
const statementsOf = ({ members, arn }: SetUpResource): E.Either<string, unknown[]> => {
  const request = members as PutPermissionRequest
  if (request.Policy === undefined)
    return E.bimap(({ message }: Refusal) => message, Array.of<unknown>)(statementFor(request, arn))
  const policy = readDocument(request.Policy)?.value
  return isMap(policy) && policy.Statement ? E.right([policy.Statement].flat()) : E.left('The policy has no Statement.')
}

/** A bus has one policy, and PutPermission replaces it whole, so the statements from all sources go in one request. */
const mergedPolicy = (parts: readonly SetUpResource[], { errors, skipped }: Findings): SetUpResource[] => {
  const Statement = parts.flatMap((part) => {
    const statements = statementsOf(part)
    if (E.isLeft(statements)) errors.push({ ...part.origin, message: statements.left, remedy: 'Correct it.' })
    return (E.isRight(statements) ? statements.right : []).filter((statement) => {
      const read = readPolicy(JSON.stringify({ Statement: statement }), { takesAnyPrincipal: true })
      if (E.isRight(read)) return true
      // Leaving out an Allow grants less than AWS does, but leaving out anything else could grant more.
      const notices = isMap(statement) && statement.Effect === 'Allow' ? skipped : errors
      const reason = part.secretPaths.length > 0 ? 'It holds a secret' : read.left.replace('Statement[0].', '')
      const message = `A statement of the policy cannot be enforced here. ${reason}.`
      notices.push({ ...part.origin, message, remedy: 'Write it with the elements that ledgerbus supports.' })
      return false
    })
  })
  const merged = {
    ...parts[0]!,
    members: { EventBusName: parts[0]!.name, Policy: JSON.stringify({ Version: '2012-10-17', Statement }) },
    standIns: parts.flatMap(({ standIns }) => standIns),
    secretPaths: parts.some(({ secretPaths }) => secretPaths.length > 0) ? ['Policy'] : [],
  }
  return Statement.length > 0 ? [merged] : []
}

const withOneOfEach = (resources: readonly SetUpResource[], findings: Findings): SetUpResource[] => {
  const byKey = new Map<string, SetUpResource[]>()
  for (const each of resources) if (!byKey.get(each.key)?.push(each)) byKey.set(each.key, [each])
  return [...byKey.values()].flatMap((namesakes) => {
    const [first, ...others] = namesakes as [SetUpResource, ...SetUpResource[]]
    if (first.kind === 'busPolicies') return mergedPolicy(namesakes, findings)
    for (const { origin } of others) {
      const message = `${shownName(first)} is defined at ${placeInWords(first.origin)} too.`
      findings.errors.push({ ...origin, message, remedy: 'Rename one, or read them apart.' })
    }
    return first
  })
}

const shownName = ({ name, secretPaths }: SetUpResource): string =>
  secretPaths.some((path) => path.endsWith('Name')) ? 'The name' : `The name '${name}'`

const ON_A_RESOURCE = /^(EventBusArn|ResourceArn|ConnectionArn)$/
const TO_A_RESOURCE = /^(Targets\[\d+\]\.Arn|InvokeConfiguration\.TargetArn|Target|Enrichment)$/

/** An ARN that comes from AWS has an id that no resource has here, so the resource is found by its name instead. */
const withArnsByName = (resources: readonly SetUpResource[]): SetUpResource[] => {
  const defined = new Set(resources.map(({ arn }) => arn))
  return resources.map((resource) => {
    const members = mapTexts(resource.members, (text, path) => {
      if (!ON_A_RESOURCE.test(path) && !TO_A_RESOURCE.test(path)) return text
      const { kind, name, ...home } = parseResourceArn(text)
      if (kind !== 'connection' && kind !== 'api-destination' && kind !== 'event-busv2') return text
      const pending = pendingArn(home, kind, name)
      return defined.has(pending) || (ON_A_RESOURCE.test(path) && isSameHome(home, resource.home)) ? pending : text
    })
    return { ...resource, members: members as Members }
  })
}

/** The buses that a resource is on or sends to, and that would be in this ledger. */
const busesNamedBy = ({ kind, members, home }: SetUpResource): Bus[] => {
  const targets = ((members.Targets ?? []) as Members[]).map(({ Arn }) => Arn)
  return [
    busUnder(kind, members, home),
    ...[...targets, members.Target].map(busWithArn).filter((bus) => bus?.kind === 'classicBuses'),
  ]
    .filter((bus) => bus !== undefined)
    .filter((bus) => isSameHome(bus.home, home) && !(bus.kind === 'classicBuses' && bus.name === DEFAULT_BUS))
}

const impliedBuses = (
  resources: readonly SetUpResource[],
  secrets: readonly string[],
  { warnings }: Findings,
): SetUpResource[] => {
  const defined = new Set(
    resources.flatMap(({ kind, arn }) => (kind === 'classicBuses' || kind === 'buses' ? arn : [])),
  )
  return resources.flatMap((resource) =>
    busesNamedBy(resource).flatMap((bus) => {
      if (defined.has(arnOfBus(bus))) return []
      defined.add(arnOfBus(bus))
      const { origin } = resource
      const name = withoutSecrets(bus.name, resource.secretPaths.length > 0 ? secrets : [])
      const message = `No source defines the bus '${name}', so it is created if it is missing.`
      warnings.push({ ...origin, message, remedy: 'Give the source that defines it, or correct the name.' })
      const request = {
        members: { Name: bus.name },
        standIns: [],
        secretPaths: name === bus.name ? [] : ['Name'],
        secrets: [],
      }
      return { ...resourceOf({ ...bus, origin }, request), isImplied: true as const }
    }),
  )
}

/** Orders by kind, and then moves each resource behind those whose ARNs it waits for. */
const inOrder = (resources: readonly SetUpResource[], { errors }: Findings): SetUpResource[] => {
  const byKind = SET_UP_KINDS.flatMap((kind) => resources.filter((each) => each.kind === kind))
  const makers = new Set(byKind.flatMap(({ kind, arn }) => (kind === 'resourcePolicies' ? [] : arn)))
  const waiting = new Map<string, SetUpResource[]>()
  const ordered: SetUpResource[] = []
  for (const next of byKind) {
    const ready = [next]
    for (const resource of ready) {
      const awaited = pendingArnsIn(resource.members).find((arn) => makers.has(arn))
      if (awaited) {
        if (!waiting.get(awaited)?.push(resource)) waiting.set(awaited, [resource])
        continue
      }
      ordered.push(resource)
      makers.delete(resource.arn)
      for (const woken of waiting.get(resource.arn) ?? []) ready.push(woken)
      waiting.delete(resource.arn)
    }
  }
  for (const { origin } of [...waiting.values()].flat())
    errors.push({
      ...origin,
      message: 'It needs the ARN of a resource that depends on itself.',
      remedy: 'Break the cycle.',
    })
  return ordered
}

/** Puts notices in the order of their files and lines, without repeats. */
const tidied = (notices: readonly Notice[]): Notice[] => {
  const files = [...new Set(notices.map(({ file }) => file))]
  return [...new Map(notices.map((notice) => [noticeInWords(notice), notice])).values()].sort(
    (a, b) => files.indexOf(a.file) - files.indexOf(b.file) || (a.line ?? 0) - (b.line ?? 0),
  )
}

/** Returns the resource, unless it is skipped or wrong. A notice of what is left out gets the definition's digest. */
const madeFrom = (whole: Definition, findings: Findings) => {
  const own = noFindings()
  const definition = withoutSkipped(whole, own)
  const request = definition && requestOf(definition, own)
  const digest = own.skipped.length + own.warnings.length > 0 ? digestOf(whole.members) : undefined
  for (const error of own.errors) findings.errors.push(error)
  for (const notice of own.skipped) findings.skipped.push({ ...notice, digest })
  for (const notice of own.warnings) findings.warnings.push(notice.leavesUnread ? { ...notice, digest } : notice)
  return request ? [{ resource: resourceOf(definition, request), secrets: request.secrets }] : []
}

/** Returns the set-up, or every error in it. With `keepsSecrets`, the set-up must not be applied. */
export const assemble = (readings: readonly Reading[], keepsSecrets = false): E.Either<Notice[], SetUp> => {
  const findings = noFindings()
  const made = readings
    .flatMap(({ definitions = [] }) => definitions)
    .flatMap((definition) => madeFrom(keepsSecrets ? definition : withoutRecordedSecrets(definition), findings))
  const secrets = [...new Set(made.flatMap((each) => each.secrets))]
  const defined = withOneOfEach(withArnsByName(made.map(({ resource }) => resource)), findings)
  const resources = inOrder([...defined, ...impliedBuses(defined, secrets, findings)], findings)
  const all = (list: keyof Findings) => tidied([...readings, findings].flatMap((each) => each[list] ?? []))
  const errors = all('errors')
  if (errors.length > 0) return E.left(errors)
  return E.right({
    stacks: readings.flatMap(({ stacks = [] }) => stacks),
    resources,
    others: readings.flatMap(({ others = [] }) => others),
    skipped: all('skipped'),
    warnings: all('warnings'),
    secrets,
  })
}
