import { apiDestinationDecider, type ApiDestinationCommand } from '../../../domain/aggregates/api-destination/decide.js'
import {
  CreateApiDestinationRequest,
  UpdateApiDestinationRequest,
} from '../../../domain/aggregates/api-destination/requests.js'
import type { ApiDestination } from '../../../domain/aggregates/api-destination/state.js'
import { resourceArn } from '../../../domain/aws/arn.js'
import { ByName } from '../../../domain/aws/classic-api.js'
import { describeApiDestination } from '../../../projections/resources/api-destinations.js'
import { HOME, requestReader, scenariosOf, type PartialRequest, type FactsOf, type StepContext } from './scenario.js'
import { CLASSIC_ID } from './defaults.js'

const read = requestReader('Validation')

type Now<Type> = StepContext<ApiDestination, FactsOf<ApiDestinationCommand, Type>>

const named = (state: ApiDestination | undefined) => ({ Name: state?.name ?? 'hook' })
const ConnectionArn = resourceArn(HOME, 'connection', 'partner', CLASSIC_ID)
const DEFAULTS = { allowLocalTargets: false, quotas: {}, connectionExists: true }

const operations = {
  CreateApiDestination: (
    draft: PartialRequest<CreateApiDestinationRequest>,
    { state, facts }: Now<'CreateApiDestination'>,
  ) =>
    read(CreateApiDestinationRequest, { ...named(state), ConnectionArn }, draft, (request): ApiDestinationCommand => {
      return { type: 'CreateApiDestination', request, home: HOME, id: CLASSIC_ID, existing: 0, ...DEFAULTS, ...facts }
    }),

  UpdateApiDestination: (
    draft: PartialRequest<UpdateApiDestinationRequest>,
    { state, facts }: Now<'UpdateApiDestination'>,
  ) =>
    read(UpdateApiDestinationRequest, named(state), draft, (request): ApiDestinationCommand => {
      return { type: 'UpdateApiDestination', request, ...DEFAULTS, ...facts }
    }),

  DeleteApiDestination: (draft: { readonly Name?: string }, { state }: Now<never>) =>
    read(ByName, named(state), draft, ({ Name }): ApiDestinationCommand => ({
      type: 'DeleteApiDestination',
      name: Name,
    })),
}

/** The history of one API destination. Whether it is active depends on its connection, so it is not described. */
export const givenApiDestination = scenariosOf({
  operations,
  decider: apiDestinationDecider,
  describe(destination: ApiDestination) {
    const { ApiDestinationState, ...described } = describeApiDestination(destination, undefined)
    return described
  },
})
