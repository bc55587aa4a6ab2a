// Applies the `signing` setting. Signing is a fact of each API destination, so leaving the setting out changes nothing.
import * as E from 'fp-ts/lib/Either.js'
import { keyOfSigningSecret, SIGNING_SECRET_FORM } from '../../domain/aggregates/api-destination/signing.js'
import type { ApiDestination } from '../../domain/aggregates/api-destination/state.js'
import { parseArn } from '../../domain/aws/arn.js'
import type { DeclarationEvent } from '../../domain/declarations/events.js'
import { sameJson } from '../../domain/support/json/canonical.js'
import { streams } from '../../domain/event-sourcing/streams.js'
import { apiDestinationCommands } from '../api/operations/commands.js'
import { valueOf, type ConfiguredSecret } from '../settings/configured-secret.js'
import { OperatorError } from '../support/operator-error.js'
import type { Context } from '../runtime/context.js'
import { recordOrFail } from '../runtime/record-or-fail.js'
import type { Settings } from '../settings/settings.js'
import type { SecretStore } from '../storage/secrets/secret-store.js'
import { LOCAL_ACCOUNT } from '../settings/access.js'

interface SigningItem {
  readonly path: string
  readonly account: string
  readonly name: string
  /** Absent if the destination is declared unsigned. */
  readonly secrets?: readonly string[]
}

const KEY_PREFIX = 'signing:'
const LISTED_MAX = 20

/** The key includes the account, or another account could use the same name and have its events signed. */
const keyFor = (account: string, name: string): string => `${KEY_PREFIX}${account}:${name}`

const keyOf = ({ arn, name }: ApiDestination): string => keyFor(parseArn(arn).account, name)

const readSecret = (configured: ConfiguredSecret, path: string): string => {
  const secret = valueOf(configured, path).trim()
  if (!keyOfSigningSecret(secret)) throw new OperatorError(`${path} must be ${SIGNING_SECRET_FORM}.`)
  return secret
}

const readItems = ({ signing, resources }: Settings): ReadonlyMap<string, SigningItem> => {
  const items = new Map<string, SigningItem>()
  for (const [index, given] of signing.entries()) {
    const { destination: name, account = resources?.account ?? LOCAL_ACCOUNT, unsigned = false } = given
    const path = `signing[${index}]`
    if (items.has(keyFor(account, name))) throw new OperatorError(`${path} names '${name}' a second time.`)
    if (unsigned === (given.secrets !== undefined))
      throw new OperatorError(`${path} must have either secrets or "unsigned": true.`)
    const secrets = given.secrets?.map((secret, place) => readSecret(secret, `${path}.secrets[${place}]`))
    items.set(keyFor(account, name), { path, account, name, secrets })
  }
  return items
}

/** Reads the `signing` setting, and returns the functions that apply it. Throws if the setting is invalid. */
export const createDeclaredSigning = (context: Context, secrets: SecretStore) => {
  const { random, log, projections, settings } = context
  const items = readItems(settings)
  const commands = apiDestinationCommands(context, secrets)

  const isAsDeclared = async ({ signingSecretRefs }: ApiDestination, item: SigningItem): Promise<boolean> =>
    signingSecretRefs === undefined || item.secrets === undefined
      ? signingSecretRefs === item.secrets
      : sameJson(await Promise.all(signingSecretRefs.map(async (ref) => (await secrets.get(ref)) ?? '')), item.secrets)

  const applyTo = async (destination: ApiDestination): Promise<void> => {
    const item = items.get(keyOf(destination))
    if (item === undefined || (await isAsDeclared(destination, item))) return
    const { path, name, account } = item
    const { region } = parseArn(destination.arn)
    const caller = { account, region, keyLabel: 'configuration', verified: true, requestId: random.uuid() }
    const result = item.secrets
      ? await commands.runWithSecrets({ cause: 'SignApiDestination', caller }, name, item.secrets, (secretRefs) => ({
          type: 'SignApiDestination',
          name,
          secretRefs,
        }))
      : await commands.run({ cause: 'StopSigningApiDestination', caller }, name, {
          type: 'StopSigningApiDestination',
          name,
        })
    if (E.isRight(result))
      log.info(
        { path, name },
        item.secrets ? 'Gave an API destination its signing secrets' : 'Stopped signing for an API destination',
      )
    // Another node may have deleted it meanwhile.
    else if (result.left.code !== 'ResourceNotFound')
      throw new OperatorError(`${path} ('${name}') was refused: ${result.left.message}`)
  }

  /**
   * The ledger keeps the names that were declared signed, so that a node without the setting knows them too. A name is
   * withdrawn when it is declared unsigned, or when both its item and its destination are gone.
   */
  const changesOfNames = (): DeclarationEvent[] => {
    const existing = new Set(projections.apiDestinations.all().map(keyOf))
    const added = [...items].filter(([key, item]) => item.secrets && !projections.declarations.byKey(key))
    const withdrawn = projections.declarations
      .all()
      .filter(
        ({ key }) => key.startsWith(KEY_PREFIX) && (items.has(key) ? !items.get(key)?.secrets : !existing.has(key)),
      )
    return [
      ...added.map(([key]): DeclarationEvent => ({ type: 'DeclarationApplied', key, fingerprints: [] })),
      ...withdrawn.map(({ key }): DeclarationEvent => ({ type: 'DeclarationWithdrawn', key })),
    ]
  }

  const apply = async (): Promise<void> => {
    if (items.size === 0 && changesOfNames().length === 0) return
    await context.withLock(streams.declarations, async () => {
      for (const change of changesOfNames())
        await recordOrFail(context, streams.declarations, { cause: 'configuration' }, () => [change])
      for (const destination of projections.apiDestinations.all()) await applyTo(destination)
    })
  }

  return {
    /** Brings every destination that the setting names into line with it. */
    apply,

    /** Does later what start-up could not: another node may release an imported ledger, or lack the secrets. */
    followOtherNodes(): void {
      context.onRecordedElsewhere(({ event }) => {
        if (event.type === 'LedgerReleased') context.inBackground('applying the signing setting', apply)
        if (event.type !== 'ApiDestinationCreated') return
        context.inBackground(`signing for ${event.arn}`, async () => {
          const destination = projections.apiDestinations.byArn(event.arn)
          if (destination && !destination.signingSecretRefs?.length) await applyTo(destination)
        })
      })
    },

    /**
     * The secrets that a new destination of that name starts with, or undefined if it is unsigned. The list is empty
     * if the name was declared signed and this node lacks the item. Attempts then fail until another node gives them.
     */
    secretsForNew(account: string, name: string): readonly string[] | undefined {
      const key = keyFor(account, name)
      return items.has(key) ? items.get(key)?.secrets : projections.declarations.byKey(key) && []
    },

    /**
     * Throws if an item names a destination that never existed, since a typo would leave requests unsigned. A deleted
     * destination does not stop a restart.
     */
    check(): void {
      for (const { path, account, name } of items.values()) {
        const namesakes = projections.directory.named(name)
        if (!namesakes.some(({ kind, arn }) => kind === 'api-destination' && parseArn(arn).account === account))
          throw new OperatorError(
            `${path}.destination is '${name}', and account ${account} has no such API destination. Declare it, or create it first.`,
          )
      }
      const unnamed = projections.apiDestinations
        .all()
        .filter((each) => each.signingSecretRefs && !items.has(keyOf(each)))
      if (unnamed.length > 0)
        log.info(
          { count: unnamed.length, names: unnamed.slice(0, LISTED_MAX).map(({ name }) => name) },
          'These API destinations stay signed, though the signing setting does not name them',
        )
    },
  }
}
