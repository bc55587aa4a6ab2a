import * as E from 'fp-ts/lib/Either.js'
import { ByName, type Verb } from '../../../domain/aws/classic-api.js'
import { connectionDecider, failedTo, type ConnectionCommand } from '../../../domain/aggregates/connection/decide.js'
import { CreateConnectionRequest, UpdateConnectionRequest } from '../../../domain/aggregates/connection/requests.js'
import {
  extractSecrets,
  type ExtractedSecrets,
  type RequestWithSecretRefs,
} from '../../../domain/aggregates/connection/extract-secrets.js'
import type { Connection } from '../../../domain/aggregates/connection/state.js'
import { describeConnection } from '../../../projections/resources/connections.js'
import { HOME, requestReader, scenariosOf, type PartialRequest, type FactsOf, type StepContext } from './scenario.js'
import { CLASSIC_ID } from './defaults.js'

const read = requestReader('Validation')

type Now<Type> = StepContext<Connection, FactsOf<ConnectionCommand, Type>>

const named = (state: Connection | undefined) => ({ Name: state?.name ?? 'partner' })

/** The secrets are thrown away: only references to them reach a decision. */
const sealed =
  (verb: Verb, eventCount: number, commandOf: (request: RequestWithSecretRefs) => ConnectionCommand) =>
  (request: UpdateConnectionRequest) =>
    failedTo(verb)(
      E.map((each: ExtractedSecrets) => commandOf(each.request))(extractSecrets(request, `secret-${eventCount}`)),
    )

const ending =
  (type: 'DeauthorizeConnection' | 'DeleteConnection') =>
  (draft: { readonly Name?: string }, { state }: Now<never>) =>
    read(ByName, named(state), draft, ({ Name }): ConnectionCommand => ({ type, name: Name }))

const operations = {
  CreateConnection(
    draft: PartialRequest<UpdateConnectionRequest>,
    { state, eventCount, facts }: Now<'CreateConnection'>,
  ) {
    const defaults = {
      home: HOME,
      id: CLASSIC_ID,
      secretId: CLASSIC_ID,
      quotas: {},
      existing: 0,
      allowLocalTargets: false,
    }
    const create = sealed('create', eventCount, (request) => ({
      type: 'CreateConnection',
      request,
      ...defaults,
      ...facts,
    }))
    return E.flatten(read(CreateConnectionRequest, named(state), draft, create))
  },

  UpdateConnection(
    draft: PartialRequest<UpdateConnectionRequest>,
    { state, eventCount, facts }: Now<'UpdateConnection'>,
  ) {
    const defaults = { allowLocalTargets: false }
    const update = sealed('update', eventCount, (request) => ({
      type: 'UpdateConnection',
      request,
      ...defaults,
      ...facts,
    }))
    return E.flatten(read(UpdateConnectionRequest, named(state), draft, update))
  },

  DeauthorizeConnection: ending('DeauthorizeConnection'),
  DeleteConnection: ending('DeleteConnection'),
}

/** The history of one connection. No token endpoint is called, so one that uses OAuth stays AUTHORIZING. */
export const givenConnection = scenariosOf({ operations, decider: connectionDecider, describe: describeConnection })
