// The operations that `ledgerbus apply` calls, which AWS does not have. The command reads the sources, so the server
// opens no file for a caller.
import * as E from 'fp-ts/lib/Either.js'
import { REGION } from '../../domain/aws/arn.js'
import { Account } from '../../domain/aws/members.js'
import { anyStructure, flag, integer, list, oneOf, refined, structure, text } from '../../domain/aws/shape.js'
import { decodeQuery } from '../../domain/aws/violations.js'
import { keyPrefixOf, noticeOf } from '../../domain/declarations/declaration.js'
import { KINDS } from '../../domain/declarations/kinds/kinds.js'
import type { Deployment } from '../../domain/declarations/stacks.js'
import type { Caller } from '../../domain/event-sourcing/recorded.js'
import { refuse, type Result } from '../../domain/event-sourcing/refusal.js'
import { streams } from '../../domain/event-sourcing/streams.js'
import { readOnlyRefusal } from '../../domain/policy/access-keys.js'
import type { Notice } from '../../domain/templates/set-up.js'
import type { Service } from '../api/service.js'
import type { Context } from '../runtime/context.js'
import type { SecretStore } from '../storage/secrets/secret-store.js'
import { Application, stopInWords } from './apply.js'
import { setUpApplication, type Applied } from './set-ups.js'

const ITEMS_MAX = 100_000

const Text = text({ min: 1, max: 4096 })
const Home = structure({ account: Account, region: text({ max: 64, pattern: REGION }) })
const Origin = structure({ file: Text, line: integer({ min: 0 }), stack: Text, logicalId: Text })
const Place = structure({ file: Text }, { stack: Text, logicalId: Text })

const Resource = refined(
  structure(
    {
      kind: oneOf(...KINDS),
      home: Home,
      key: text({ max: 4096, pattern: '[ -~]+' }),
      name: Text,
      arn: Text,
      origin: Origin,
      members: anyStructure,
      secretPaths: list(Text, { max: ITEMS_MAX }),
    },
    { isImplied: flag },
  ),
  ({ key, home, kind }) => (key.startsWith(`${keyPrefixOf(home)}${kind}/`) ? undefined : 'have a key in its own home'),
)

const ApplySetUpRequest = structure(
  {
    stacks: list(structure({ name: Text, home: Home, file: Text, source: Text }, { parent: Text }), { max: 1000 }),
    resources: list(Resource, { max: ITEMS_MAX }),
    others: list(structure({ origin: Origin, arn: Text }), { max: ITEMS_MAX }),
    skipped: list(Place, { max: ITEMS_MAX }),
    warnings: list(Place, { max: ITEMS_MAX }),
  },
  { dryRun: flag },
)

/** With `problems`, nothing was changed. With `stopped`, the text says what was. Either may quote a secret. */
export type ApplySetUpResponse = Applied | { readonly problems: readonly Notice[] } | { readonly stopped: string }

/** Answers the two operations with which a client applies a set-up, and passes every other to `service`. */
export const withSetUps = (context: Context, service: Service, secrets: SecretStore): Service => {
  const apply = async (input: unknown, caller: Caller): Promise<Result<ApplySetUpResponse>> => {
    if (caller.readOnly) return readOnlyRefusal(caller, 'ApplySetUp')
    const request = decodeQuery(ApplySetUpRequest, input)
    if (E.isLeft(request)) return request
    const { dryRun, ...deployment } = request.right
    // Without access keys, a caller may be in any account that it names.
    const foreign = [...deployment.stacks, ...deployment.resources].find(({ home }) => home.account !== caller.account)
    if (foreign && context.settings.accessKeys)
      return refuse(
        'AccessDenied',
        `'${foreign.name}' is in account ${foreign.home.account}, and the access key is of ${caller.account}. Apply each account's stacks with its own key.`,
      )

    return context.withLock(streams.declarations, async () => {
      await context.catchUp()
      const application = new Application(context, service, secrets, caller)
      const ofSetUp = setUpApplication(context, application, deployment as Deployment)
      const steps = await application.plan(ofSetUp.declarations)
      if (E.isLeft(steps)) return E.right({ problems: steps.left.map(noticeOf) })
      if (dryRun) return E.right(ofSetUp.preview(steps.right))
      const applied = await ofSetUp.take(steps.right)
      return E.isRight(applied) ? applied : E.right({ stopped: stopInWords(applied.left, 'Applying again') })
    })
  }

  return (api, name, input, caller, handling) => {
    if (api !== 'v2') return service(api, name, input, caller, handling)
    if (name === 'GetCallerIdentity') return Promise.resolve(E.right({ Account: caller.account }))
    if (name !== 'ApplySetUp') return service(api, name, input, caller, handling)
    return apply(input, caller).catch((err: unknown) => {
      context.log.error({ err, operation: name, requestId: caller.requestId }, 'A call failed')
      return refuse(
        'Internal',
        `The call failed inside ledgerbus. Its log has the cause, under request ${caller.requestId}.`,
      )
    })
  }
}
