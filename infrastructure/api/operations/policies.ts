import * as E from 'fp-ts/lib/Either.js'
import { pipe } from 'fp-ts/lib/function.js'
import { policyNameOf } from '../../../domain/aggregates/bus/policy-commands.js'
import {
  DeletePolicyRequest,
  GetPolicyRequest,
  ListPoliciesRequest,
  PutPolicyRequest,
  ShareBusRequest,
  UnshareBusRequest,
  type Permission,
} from '../../../domain/policy/requests.js'
import { attachedPolicy, policySummaries } from '../../../projections/resources/responses/bus.js'
import type { Context } from '../../runtime/context.js'
import { operation, type Call } from '../operation.js'
import { busCommands } from './commands.js'

export const policyOperations = (context: Context) => {
  const { random, projections, settings } = context

  const share = (request: { EventBusArn: string; AccountId: string; Permission?: Permission }, call: Call) => {
    const { EventBusArn, AccountId: account, Permission: permission } = request
    const command = { type: 'Share', account, permission, revisionId: random.uuid() } as const
    return busCommands
      .run(context, call, EventBusArn, () => command)
      .then(
        E.map(({ shares = {} }) => ({
          EventBusArn,
          Shares: Object.entries(shares).map(([AccountId, Permission]) => ({ AccountId, Permission })),
        })),
      )
  }

  return {
    PutResourcePolicy: operation(PutPolicyRequest, (request, call) => {
      const command = {
        type: 'PutPolicy',
        request,
        revisionId: random.uuid(),
        bytesMax: settings.policyBytesMax,
      } as const
      return busCommands
        .run(context, call, request.ResourceArn, () => command)
        .then(E.map(({ arn }) => ({ ResourceArn: arn, PolicyName: 'default', RevisionId: command.revisionId })))
    }),

    DeleteResourcePolicy: operation(DeletePolicyRequest, (request, call) => {
      let RevisionId: string | undefined
      return busCommands
        .run(context, call, request.ResourceArn, (_, bus) => {
          RevisionId = bus?.policies?.default?.revisionId
          return { type: 'DeletePolicy', request }
        })
        .then(E.map(() => ({ RevisionId })))
    }),

    GetResourcePolicy: operation(GetPolicyRequest, ({ ResourceArn, PolicyName }, { caller }) =>
      pipe(
        projections.buses.byArn(ResourceArn, caller),
        E.flatMap((bus) => E.flatMap(policyNameOf(PolicyName), (name) => attachedPolicy(bus, name))),
      ),
    ),

    ListResourcePolicies: operation(ListPoliciesRequest, (request, { caller }) =>
      E.flatMap(projections.buses.byArn(request.ResourceArn, caller), (bus) => policySummaries(bus, request)),
    ),

    ShareEventBus: operation(ShareBusRequest, share),
    UnshareEventBus: operation(UnshareBusRequest, share),
  }
}
