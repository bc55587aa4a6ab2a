// What the reader of one kind of source gives. `assemble` makes one set-up of any number of them.
import type { AccountRegion } from '../event-sourcing/streams.js'
import { startOf } from '../support/excerpt.js'
import { digestOf, type Node } from './node.js'
import type { Notice, Origin, OtherResource, SetUpKind, Stack } from './set-up.js'

/** One resource, evaluated but not yet checked. */
export interface Definition {
  readonly kind: SetUpKind
  readonly origin: Origin
  readonly home: AccountRegion
  /**
   * The request's members, under the API's names. Any scalar may be text, and a pattern or a policy may be a mapping.
   * A bus may have several definitions of its policy, each with a `Policy` or with PutPermission's other members.
   */
  readonly members: Node
}

export interface Findings {
  readonly errors: Notice[]
  readonly warnings: Notice[]
  readonly skipped: Notice[]
}

export const noFindings = (): Findings => ({ errors: [], warnings: [], skipped: [] })

/** The notice for a type of EventBridge resource that ledgerbus lacks. */
export const unsupported = (origin: Origin, type: string, properties: Node | undefined): Notice => ({
  ...origin,
  digest: properties && digestOf(properties),
  message: `ledgerbus has no ${startOf(type, 64)}.`,
  remedy: /schedule$/i.test(type) ? 'A rule with a schedule runs here.' : 'Test it on AWS.',
})

export interface Reading extends Partial<Findings> {
  readonly stacks?: readonly Stack[]
  readonly definitions?: readonly Definition[]
  readonly others?: readonly OtherResource[]
}
