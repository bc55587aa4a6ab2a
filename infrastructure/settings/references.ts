import { isMap } from '../../domain/aws/shape.js'
import type { Members, Referent } from '../../domain/declarations/declaration.js'

/** Returns the ARN for a resource's name. `member` is the path of the request member that holds the name. */
export type Resolve = (kind: Referent, name: string, member: string) => string

/** Returns the request with each resource name replaced by its ARN. */
export const withArns = (members: Members, resolve: Resolve): Members => {
  const resolved = (block: Members, member: string, kind: Referent, path = member): Members => {
    const given = block[member]
    return typeof given === 'string' && !given.startsWith('arn:')
      ? { ...block, [member]: resolve(kind, given, path) }
      : block
  }
  const request = resolved(resolved(members, 'EventBusArn', 'buses'), 'ConnectionArn', 'connections')
  const invoke = members.InvokeConfiguration
  if (!isMap(invoke)) return request
  const { TargetArn } = invoke
  const isBus = typeof TargetArn === 'string' && TargetArn.startsWith('bus/')
  const target = isBus ? { ...invoke, TargetArn: TargetArn.slice('bus/'.length) } : invoke
  const kind = isBus ? 'buses' : 'apiDestinations'
  return { ...request, InvokeConfiguration: resolved(target, 'TargetArn', kind, 'InvokeConfiguration.TargetArn') }
}
