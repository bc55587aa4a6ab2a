import * as E from 'fp-ts/lib/Either.js'
import type { Shape } from '../../../domain/aws/shape.js'
import type { Search } from '../context/query.js'
import { withHashChecks, type HashChecks } from '../readers/damage.js'
import { planOf, type Plan } from './plan.js'

/** Makes a search of a bus's events. It plans the request, and then yields rows from reads that mark damaged records. */
export const plannedSearch = <Request extends Parameters<typeof planOf>[1], Row>(
  shape: Shape<Request>,
  rowsOf: (checks: HashChecks, request: Request, plan: Plan) => AsyncIterable<Row>,
): Search<Request, Row> => ({
  request: shape,
  async ask(context, request) {
    const plan = await planOf(context, request)
    return E.isLeft(plan)
      ? plan
      : E.right(rowsOf(withHashChecks(context, { givesUnreadable: true }), request, plan.right))
  },
})
