// The API's shape for each kind of resource in a set-up. It says which members there are, and of which types.
import { CreateApiDestinationRequest } from '../aggregates/api-destination/requests.js'
import { CreateArchiveRequest } from '../aggregates/archive/requests.js'
import { CreateBusRequest } from '../aggregates/bus/requests.js'
import { CreateClassicBusRequest, PutPermissionRequest } from '../aggregates/classic-bus/requests.js'
import { CreateConnectionRequest } from '../aggregates/connection/requests.js'
import { CreateEventSourceRequest } from '../aggregates/event-source/requests.js'
import { CreatePipeRequest } from '../aggregates/pipe/requests.js'
import { DeclaredRule } from '../aggregates/rule/requests.js'
import { CreateSubscriberRequest } from '../aggregates/subscriber/requests.js'
import type { AnyShape, Members } from '../aws/shape.js'
import { PutPolicyRequest } from '../policy/requests.js'
import type { SetUpKind } from './set-up.js'

export const membersIn = (shape: AnyShape | undefined): Members | undefined =>
  shape?.parts && 'members' in shape.parts ? shape.parts.members : undefined

export const itemShapeIn = (shape: AnyShape | undefined): AnyShape | undefined =>
  shape?.parts && 'listOf' in shape.parts ? shape.parts.listOf : undefined

export const SHAPES: Record<SetUpKind, AnyShape> = {
  classicBuses: CreateClassicBusRequest,
  buses: CreateBusRequest,
  busPolicies: PutPermissionRequest,
  resourcePolicies: PutPolicyRequest,
  connections: CreateConnectionRequest,
  apiDestinations: CreateApiDestinationRequest,
  eventSources: CreateEventSourceRequest,
  archives: CreateArchiveRequest,
  rules: DeclaredRule,
  subscribers: CreateSubscriberRequest,
  pipes: CreatePipeRequest,
}
