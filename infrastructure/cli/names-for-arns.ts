// Lets a request for `call` give a resource's name where the API wants its ARN.
import { isMap } from '../../domain/aws/shape.js'
import type { ResourceKind } from '../../projections/resources/kinds.js'
import { apiOf, withoutApi } from '../api/apis.js'
import type { ClientOptions } from './client.js'
import { findBus, lookUp, noSuch } from './find-resource.js'

type Kinds = readonly [ResourceKind, ...ResourceKind[]]

const TARGETS: Kinds = ['api-destination', 'bus', 'classic-bus']

/** What each member refers to, by its path. The items of a list have the list's path. Nothing else is looked at. */
const referencesIn = (operation: string): Readonly<Record<string, Kinds>> => {
  const isClassic = apiOf(operation) === 'classic'
  const ofClassicSource = withoutApi(operation).includes('Replay') ? 'archive' : 'classic-bus'
  return {
    EventBusArn: ['bus'],
    SubscriberArn: ['subscriber'],
    ConnectionArn: ['connection'],
    EventSourceArn: [isClassic ? ofClassicSource : 'event-source'],
    ResourceArn: ['bus', 'subscriber', 'event-source'],
    ResourceARN: ['classic-bus', 'rule'],
    resourceArn: ['pipe'],
    Arn: ['subscriber', 'event-source'],
    'InvokeConfiguration.TargetArn': TARGETS,
    TargetArn: TARGETS,
    'Targets.Arn': TARGETS,
    Target: TARGETS,
    Enrichment: ['api-destination'],
    'Destination.Arn': ['classic-bus'],
    'Destination.FilterArns': ['rule'],
  }
}

const arnOf = async (kinds: Kinds, name: string, options: ClientOptions): Promise<string> => {
  const found = await lookUp(kinds, name, options)
  if (found) return found.arn
  if (name === 'default' && kinds.includes('classic-bus')) return (await findBus(name, options)).arn
  throw noSuch(kinds[0], name, options)
}

export const withArns = async <Request>(
  operation: string,
  request: Request,
  options: ClientOptions,
): Promise<Request> => {
  const references = new Map(Object.entries(referencesIn(operation)))
  const leadsToOne = (path: string) => [...references.keys()].some((each) => `${each}.`.startsWith(`${path}.`))
  const visit = async (value: unknown, path: string): Promise<unknown> => {
    const kinds = references.get(path)
    if (typeof value === 'string') return kinds && /^\w[\w./-]*$/.test(value) ? arnOf(kinds, value, options) : value
    if (Array.isArray(value)) {
      const items = []
      for (const item of value) items.push(Array.isArray(item) ? item : await visit(item, path))
      return items
    }
    if (!isMap(value)) return value
    const members = { ...value }
    for (const [name, member] of Object.entries(value)) {
      const inner = path === '' ? name : `${path}.${name}`
      if (leadsToOne(inner)) members[name] = await visit(member, inner)
    }
    return members
  }
  return (await visit(request, '')) as Request
}
