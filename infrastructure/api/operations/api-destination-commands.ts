import * as E from 'fp-ts/lib/Either.js'
import { decide, type ApiDestinationCommand } from '../../../domain/aggregates/api-destination/decide.js'
import type { ApiDestinationChange } from '../../../domain/aggregates/api-destination/events.js'
import { sealSigningSecrets } from '../../../domain/aggregates/api-destination/signing.js'
import { evolve, signingSecretRefsOf, type ApiDestination } from '../../../domain/aggregates/api-destination/state.js'
import type { Result } from '../../../domain/event-sourcing/refusal.js'
import { streams } from '../../../domain/event-sourcing/streams.js'
import type { Context } from '../../runtime/context.js'
import type { SecretStore } from '../../storage/secrets/secret-store.js'
import type { Call } from '../operation.js'
import { execute } from '../../runtime/execute.js'
import { runOrKeepTrying } from './when-due.js'

/** Runs commands on API destinations, and keeps in the secret store exactly the signing secrets that they use. */
export const apiDestinationCommands = (context: Context, secrets: SecretStore) => {
  const { random, projections } = context

  /** If the append's fate is unknown, nothing is erased until the sweep at start-up. */
  const run = async (call: Call, name: string, command: ApiDestinationCommand, stored: readonly string[] = []) => {
    const current = () => projections.apiDestinations.byName(call.caller, name)
    let before: ApiDestination | undefined
    const result = await execute<ApiDestination, ApiDestinationChange>(context, call, {
      stream: streams.apiDestination(call.caller, name),
      load: () => E.right((before = current())),
      decide: (destination) => decide(command, destination),
      evolve,
    })
    const inUse = signingSecretRefsOf(current())
    const unused = [...stored, ...signingSecretRefsOf(before)].filter((ref) => !inUse.includes(ref))
    if (unused.length > 0) await runOrKeepTrying(context, 'erasing secrets', () => secrets.erase(unused))
    return result
  }

  /** Secrets are stored first, so that no domain event ever refers to one that a crash lost. */
  const runWithSecrets = async (
    call: Call,
    name: string,
    signingSecrets: readonly string[],
    commandFor: (secretRefs: readonly string[]) => ApiDestinationCommand,
  ): Promise<Result<ApiDestination>> => {
    const sealed = sealSigningSecrets(signingSecrets, random.uuid())
    if (E.isLeft(sealed)) return sealed
    await secrets.put(sealed.right)
    const secretRefs = [...sealed.right.keys()]
    return run(call, name, commandFor(secretRefs), secretRefs)
  }

  return { run, runWithSecrets }
}
