import * as E from 'fp-ts/lib/Either.js'
import { pipe } from 'fp-ts/lib/function.js'
import {
  failedTo,
  noSuchApiDestination,
  type ApiDestinationCommand,
  type DecisionContext,
} from '../../../domain/aggregates/api-destination/decide.js'
import {
  CreateApiDestinationRequest,
  ListApiDestinationsRequest,
  RotateSigningSecretRequest,
  UpdateApiDestinationRequest,
} from '../../../domain/aggregates/api-destination/requests.js'
import { DEFAULT_OVERLAP_SECONDS, newSigningSecret } from '../../../domain/aggregates/api-destination/signing.js'
import {
  retiringOf,
  signingSecretRefsOf,
  type ApiDestination,
} from '../../../domain/aggregates/api-destination/state.js'
import { refuse } from '../../../domain/event-sourcing/refusal.js'
import { parseResourceArn } from '../../../domain/aws/arn.js'
import { ByName, oneFilter } from '../../../domain/aws/classic-api.js'
import { streams } from '../../../domain/event-sourcing/streams.js'
import {
  apiDestinationReceipt,
  describeApiDestination,
  summarizeApiDestination,
} from '../../../projections/resources/api-destinations.js'
import type { Context } from '../../runtime/context.js'
import type { SecretStore } from '../../storage/secrets/secret-store.js'
import { classicOperation, type Call } from '../operation.js'
import { apiDestinationCommands } from './commands.js'
import { retireSecretsWhenDue } from './follow-ups.js'

/** Returns the signing secrets that a new API destination starts with, or `undefined` if it is not to be signed. */
export type SigningSecretsFor = (account: string, name: string) => readonly string[] | undefined

export const apiDestinationOperations = (
  context: Context,
  secrets: SecretStore,
  signingSecretsFor: SigningSecretsFor,
) => {
  const { random, projections, settings } = context
  const { run, runWithSecrets } = apiDestinationCommands(context, secrets)

  const connectionOf = ({ connectionArn }: ApiDestination) => projections.connections.byArn(connectionArn)

  const factsFor = ({ caller }: Call, arn = ''): DecisionContext => ({
    allowLocalTargets: settings.allowLocalTargets,
    quotas: settings.quotas,
    connectionExists: projections.connections.byName(caller, parseResourceArn(arn).name)?.arn === arn,
  })

  const receiptOf = E.map((destination: ApiDestination) =>
    apiDestinationReceipt(destination, connectionOf(destination)),
  )

  const create = (request: CreateApiDestinationRequest, call: Call) => {
    const commandFor = (signingSecretRefs?: readonly string[]): ApiDestinationCommand => ({
      type: 'CreateApiDestination',
      request,
      home: call.caller,
      id: random.uuid(),
      existing: projections.apiDestinations.count(call.caller),
      signingSecretRefs,
      ...factsFor(call, request.ConnectionArn),
    })
    const signingSecrets = signingSecretsFor(call.caller.account, request.Name)
    return signingSecrets
      ? runWithSecrets(call, request.Name, signingSecrets, commandFor)
      : run(call, request.Name, commandFor())
  }

  /** Runs a command with a new secret. The answer has the secret if the command took it, and nothing shows it again. */
  const withNewSecret = async (call: Call, name: string, commandFor: (secretRef: string) => ApiDestinationCommand) => {
    const SigningSecret = newSigningSecret(() => random.uuid())
    let newRef = ''
    try {
      const signed = await runWithSecrets(call, name, [SigningSecret], (refs) => commandFor((newRef = refs[0]!)))
      return E.map((destination: ApiDestination) => {
        const ends = retiringOf(destination).map(([, atMs]) => atMs)
        return {
          ApiDestinationArn: destination.arn,
          ...(signingSecretRefsOf(destination).includes(newRef) && { SigningSecret }),
          OverlapEndTime: ends.length > 0 ? new Date(Math.max(...ends)) : undefined,
        }
      })(signed)
    } finally {
      // This runs even after a failure, because a rotation may have been recorded without our learning so.
      const destination = projections.apiDestinations.byName(call.caller, name)
      if (destination?.signingSecretRefs?.includes(newRef)) await retireSecretsWhenDue(context, secrets, destination)
    }
  }

  return {
    StartSigning: classicOperation(ByName, ({ Name: name }, call) =>
      withNewSecret(call, name, (secretRef) => ({ type: 'StartSigning', name, secretRef })),
    ),

    RotateSigningSecret: classicOperation(RotateSigningSecretRequest, async (request, call) => {
      const { Name: name, OverlapInSeconds = DEFAULT_OVERLAP_SECONDS } = request
      if (signingSecretsFor(call.caller.account, name))
        return refuse(
          'InvalidState',
          `The signing setting gives the secrets of ${name}, and a restart would bring them back. Rotate them there.`,
        )
      const missingRefs: string[] = []
      for (const ref of signingSecretRefsOf(projections.apiDestinations.byName(call.caller, name)))
        if ((await secrets.get(ref)) === undefined) missingRefs.push(ref)
      const overlap = { nowMs: context.clock.nowMs(), overlapMs: 1000 * OverlapInSeconds, missingRefs }
      return withNewSecret(call, name, (secretRef) => ({ type: 'RotateSigningSecret', name, secretRef, ...overlap }))
    }),

    // The quota spans streams, so no expected revision can guard it.
    CreateApiDestination: classicOperation(CreateApiDestinationRequest, (request, call) =>
      context.withLock(streams.apiDestination(call.caller, ''), () => create(request, call).then(receiptOf)),
    ),

    UpdateApiDestination: classicOperation(UpdateApiDestinationRequest, (request, call) =>
      run(call, request.Name, { type: 'UpdateApiDestination', request, ...factsFor(call, request.ConnectionArn) }).then(
        receiptOf,
      ),
    ),

    DeleteApiDestination: classicOperation(ByName, ({ Name }, call) =>
      run(call, Name, { type: 'DeleteApiDestination', name: Name }).then(E.map(() => ({}))),
    ),

    DescribeApiDestination: classicOperation(ByName, ({ Name }, { caller }) => {
      const destination = projections.apiDestinations.byName(caller, Name)
      if (destination === undefined) return failedTo('describe')(noSuchApiDestination(Name))
      return E.right(describeApiDestination(destination, connectionOf(destination)))
    }),

    ListApiDestinations: classicOperation(ListApiDestinationsRequest, (request, { caller }) =>
      pipe(
        oneFilter(request, 'ConnectionArn'),
        E.flatMap((arn) => projections.apiDestinations.list(caller, request, arn, (each) => each.connectionArn)),
        E.map(({ rows, nextToken }) => ({
          ApiDestinations: rows.map((each) => summarizeApiDestination(each, connectionOf(each))),
          NextToken: nextToken,
        })),
        failedTo('list'),
      ),
    ),
  }
}
