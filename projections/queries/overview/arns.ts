// Turns names into ARNs. A name can pass to another resource and an ARN cannot, so a link that must last holds ARNs.
// A classic ARN can pass to another too, so for a classic bus, a rule or a target this gives the id.
import * as E from 'fp-ts/lib/Either.js'
import type * as t from 'io-ts'
import { structure } from '../../../domain/aws/shape.js'
import type { Query } from '../context/query.js'
import { busIdOf, resolve, permanentNameOf, BUSES } from '../context/resolve-name.js'
import { moment, resourceKind, resourceName } from '../context/request-fields.js'
import { iso, pastTimeOf } from '../context/time.js'
import { kindsWith } from '../../resources/kinds.js'

const ArnsRequest = structure(
  {},
  {
    /** It is resolved with `kind` and `at`, as in `show`. */
    resource: resourceName,
    kind: resourceKind,
    at: moment,
    bus: resourceName,
    /** It is looked for on `bus`, if that is given. */
    subscriber: resourceName,
  },
)
type ArnsRequest = t.TypeOf<typeof ArnsRequest>

/** An ARN is absent if its name stands for no resource, or for several. */
export interface Arns extends Pick<ArnsRequest, 'resource' | 'bus' | 'subscriber'> {
  /** The server's time. */
  readonly now: string
  /** `resource` is a bus that another account has shared. */
  readonly isForeign?: true
}

export const arns: Query<ArnsRequest, Arns> = {
  request: ArnsRequest,
  ask({ projections, nowMs }, request) {
    const find = (given: string | undefined, wanted: Parameters<typeof resolve>[2]) =>
      given === undefined ? undefined : E.getOrElseW(() => undefined)(resolve(projections, given, wanted))
    const bus = find(request.bus, { kinds: BUSES }) ?? find(request.bus, { kinds: kindsWith('events') })
    const subscriber = find(request.subscriber, {
      kinds: kindsWith('subscription', 'targets'),
      where: bus && ((each) => busIdOf(each) === bus.id),
    })
    const resource = find(request.resource, {
      kinds: request.kind && [request.kind],
      atMs: pastTimeOf(request.at, nowMs),
    })
    return Promise.resolve(
      E.right({
        now: iso(nowMs),
        resource: resource && permanentNameOf(resource),
        isForeign: resource?.foreign,
        bus: bus && permanentNameOf(bus),
        subscriber: subscriber && permanentNameOf(subscriber),
      }),
    )
  },
}
