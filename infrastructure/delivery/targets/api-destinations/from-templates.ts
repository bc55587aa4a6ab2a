// A template names real services, and its schedules fire unprompted. So nothing is sent to an API destination that came
// from one, and no token is fetched for it, until the settings allow that destination.
import type { ApiDestination } from '../../../../domain/aggregates/api-destination/state.js'
import { parseArn } from '../../../../domain/aws/arn.js'
import { globOf } from '../../../../domain/support/glob.js'
import type { Context } from '../../../runtime/context.js'

type Ledger = Pick<Context, 'projections' | 'settings'>

/** Returns why the destination's endpoint may not be called, or `undefined` if it may. A route is not affected. */
export const whyWithheld = ({ projections, settings }: Ledger, { arn, name }: ApiDestination): string | undefined => {
  const { declarations } = projections
  if (!declarations.isFromTemplate(arn)) return undefined
  const logicalIds = declarations.logicalIdsOf(parseArn(arn).account, arn)
  const isAllowed = settings.allowDestinations.some((allowed) => [name, arn, ...logicalIds].some(globOf(allowed)))
  if (isAllowed) return undefined
  const known = logicalIds.find((id) => !id.includes(':')) ?? name
  return `Nothing was sent, because the destination came from a template. Add ${known} to the setting allowDestinations, or give it a route in routes.`
}

/** Whether a connection may ask for its first token before any delivery needs one. */
export const mayAuthorizeAhead = (ledger: Ledger, connectionArn: string): boolean =>
  !ledger.projections.declarations.isFromTemplate(connectionArn) ||
  ledger.projections.apiDestinations
    .all()
    .some((destination) => destination.connectionArn === connectionArn && !whyWithheld(ledger, destination))
