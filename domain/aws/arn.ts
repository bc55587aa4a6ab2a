import type { AccountRegion } from '../event-sourcing/streams.js'
import { text } from './shape.js'

export interface Arn extends AccountRegion {
  readonly partition: string
  readonly service: string
  readonly resource: string
}

export const PARTITION = 'aws(-[a-z0-9]+)*'
export const REGION = '[a-z][a-z0-9]*(-[a-z0-9]+)*'
export const DEFAULT_REGION = 'us-east-1'
export const NAME = '[A-Za-z0-9][A-Za-z0-9._-]*'

export const partitionOf = (region: string): string => {
  if (region.startsWith('cn-')) return 'aws-cn'
  return region.startsWith('us-gov-') ? 'aws-us-gov' : 'aws'
}

type ResourceKind = 'event-busv2' | 'subscriber' | 'connection' | 'api-destination' | `event-sourcev2/${string}`

export const resourceArn = ({ account, region }: AccountRegion, kind: ResourceKind, name: string, id: string): string =>
  `arn:${partitionOf(region)}:events:${region}:${account}:${kind}/${name}/${id}`

/** The ARN of a classic bus, rule, archive or replay. It holds no id, so a name that is created again has the same one. */
export const classicArn = ({ account, region }: AccountRegion, kind: string, path: string): string =>
  `arn:${partitionOf(region)}:events:${region}:${account}:${kind}/${path}`

/** Splits an ARN into its parts. A missing part is empty. */
export const parseArn = (arn: string): Arn => {
  const [, partition = '', service = '', region = '', account = '', ...resource] = arn.split(':')
  return { partition, service, region, account, resource: resource.join(':') }
}

/** Takes apart what `resourceArn` or `classicArn` put together. The `id` of a classic ARN is empty. */
export const parseResourceArn = (arn: string): Arn & { kind: string; name: string; id: string } => {
  const parts = parseArn(arn)
  const [kind = '', ...rest] = parts.resource.split('/')
  if (kind === 'event-bus') return { kind, name: rest.join('/'), id: '', ...parts }
  // An event source's type stands before its name, and so does a rule's bus unless it is the default one.
  const isQualified = kind === 'event-sourcev2' || (kind === 'rule' && rest.length > 1)
  const [name = '', id = ''] = isQualified ? rest.slice(1) : rest
  return { kind, name, id, ...parts }
}

/** Returns an ARN as a logical id names it: without the id that creation adds, or the `:*` that ends a log group's. */
export const stableArn = (arn: string): string => {
  const { service, id } = parseResourceArn(arn)
  return service === 'events' && id ? arn.slice(0, -id.length - 1) : arn.replace(/:\*$/, '')
}

/** The ARN of a Custom Event Bus resource, where `kinds` is a pattern for what stands before the name. */
export const arnShape = (kinds: string) =>
  text({ min: 1, max: 1011, pattern: `arn:${PARTITION}:events:${REGION}:[0-9]{12}:${kinds}/${NAME}/[a-z0-9]{25}` })

export const RoleArn = text({ max: 1600, pattern: `arn:${PARTITION}:iam::[0-9]{12}:role/[\\w+=,.@/-]+` })

export const BusArn = arnShape('event-busv2')
export const SubscriberArn = arnShape('subscriber')
