import * as E from 'fp-ts/lib/Either.js'
import * as t from 'io-ts'
import { flag, integer, isMap, structure, text } from '../../domain/aws/shape.js'
import { unknownMemberProblems } from '../../domain/aws/unknown-members.js'
import { AWS_QUOTAS, Quotas } from '../../domain/aws/quotas.js'
import { ACCESS_DEFAULTS, ACCESS_MEMBERS, type AccessSettings } from './access.js'
import { pathIn } from '../../domain/aws/paths.js'
import { readDeclarations, type Resources } from './resources.js'
import { OperatorError } from '../support/operator-error.js'
import { TARGET_DEFAULTS, TARGET_MEMBERS, type TargetSettings } from './targets.js'
import { TEMPLATE_DEFAULTS, TEMPLATE_MEMBERS, type TemplateSettings } from './templates.js'
import { DEFAULT_REGION } from '../../domain/aws/arn.js'
import type { AccountRegion } from '../../domain/event-sourcing/streams.js'
import { DAY_MS } from '../../domain/support/time.js'

/** What the operator chooses. */
export interface Settings extends AccessSettings, TargetSettings, TemplateSettings {
  /** How long delivery keeps using a subscriber's old configuration after an update. */
  readonly propagationDelayMs: number
  /** How long a bus stays CREATING, UPDATING or DELETING. */
  readonly busTransitionMs: number
  /** How long a node of a shared ledger may send without hearing from the store. A takeover needs 1.5 times this. */
  readonly leaseMs: number
  /** How many calls to targets a node may have in flight. Each needs a file descriptor. */
  readonly callsInFlightMax: number
  /** How many bytes of events a node may hold for calls that are being prepared or are in flight. */
  readonly bytesInFlightMax: number
  /**
   * How long an undelivered event outlives its bus's retention period, unless the bus's owner set that period. If it is
   * omitted, the value that the ledger recorded stays.
   */
  readonly keepUndeliveredDays?: number
  /** How many bytes of such events each bus keeps. If it is omitted, the value that the ledger recorded stays. */
  readonly undeliveredBytesMax?: number
  /** How long a classic bus keeps its events. If it is omitted, each bus keeps the period that the ledger recorded. */
  readonly classicRetentionDays?: number
  readonly quotas: Quotas
  /** Lets API destinations use plain HTTP, and loopback and private addresses. */
  readonly allowLocalTargets: boolean
  /** Reuses connections to API destinations, where AWS closes each one. */
  readonly keepAlive: boolean
  /** Retries an API destination's statuses that AWS treats as permanent failures. */
  readonly retryEveryStatus: boolean
  /** Lets an imported ledger deliver, from now on. */
  readonly releaseImported: boolean
  /** The file that subscribers' log records are appended to. */
  readonly subscriberLog?: string
  /** The resources to create or update at start-up, if their declarations have changed. */
  readonly resources?: Resources
}

export const DEFAULT_SETTINGS: Settings = {
  propagationDelayMs: 0,
  busTransitionMs: 0,
  leaseMs: 5000,
  callsInFlightMax: 6000,
  bytesInFlightMax: 96 * 2 ** 20,
  quotas: {},
  allowLocalTargets: false,
  keepAlive: false,
  retryEveryStatus: false,
  releaseImported: false,
  ...ACCESS_DEFAULTS,
  ...TARGET_DEFAULTS,
  ...TEMPLATE_DEFAULTS,
}

const MEMBERS = {
  propagationDelayMs: integer({ min: 0, max: DAY_MS }),
  busTransitionMs: integer({ min: 0, max: DAY_MS }),
  leaseMs: integer({ min: 200, max: DAY_MS }),
  callsInFlightMax: integer({ min: 1, max: 1_000_000 }),
  bytesInFlightMax: integer({ min: 8 * 2 ** 20, max: 2 ** 40 }),
  keepUndeliveredDays: integer({ min: 0, max: 3650 }),
  undeliveredBytesMax: integer({ min: 0, max: Number.MAX_SAFE_INTEGER }),
  // A rule may retry for a day, and an event must outlast its deliveries.
  classicRetentionDays: integer({ min: 2, max: 3650 }),
  quotas: Quotas,
  allowLocalTargets: flag,
  keepAlive: flag,
  retryEveryStatus: flag,
  releaseImported: flag,
  subscriberLog: text({ min: 1 }),
  resources: t.UnknownRecord,
  ...ACCESS_MEMBERS,
  ...TARGET_MEMBERS,
  ...TEMPLATE_MEMBERS,
} satisfies Record<keyof Settings, unknown>

/** The account and region of the templates, and of the declared resources unless they give their own. */
export const homeOf = ({ account, region, resources }: Settings): AccountRegion => ({
  account: resources?.account ?? account,
  region: region ?? resources?.region ?? DEFAULT_REGION,
})

/**
 * Fills in the account wherever the settings name none, so that callers can see what is declared. It is the one account
 * of the access keys, or else the `account` setting. Without either, callers are in the declared resources' account.
 */
const withAccounts = (settings: Partial<Settings>): E.Either<string[], Partial<Settings>> => {
  const { accessKeys, resources, signing } = settings
  const accounts = [...new Set(accessKeys?.map(({ account }) => account))]
  const usual = (accounts.length === 1 ? accounts[0] : settings.account) ?? resources?.account
  const account = resources?.account ?? usual
  if (!account && !accessKeys) return E.right(settings)
  if (account)
    return E.right({
      ...settings,
      account: usual,
      ...(resources && { resources: { ...resources, account } }),
      ...(signing && { signing: signing.map((item) => ({ account, ...item })) }),
    })
  if (settings.templates?.length)
    return E.left(['account is required for templates, since the access keys are of several accounts'])
  const withoutAccount = resources
    ? ['resources']
    : (signing ?? []).flatMap((item, at) => (item.account ? [] : `signing[${at}]`))
  return withoutAccount.length > 0
    ? E.left(withoutAccount.map((path) => `${path}.account is required, since the access keys are of several accounts`))
    : E.right(settings)
}

/** Validates settings, and returns them or every problem found. `otherOptions` are suggested for a misspelt name. */
export const checkSettings = (
  given: Readonly<Record<string, unknown>>,
  otherOptions: readonly string[] = [],
): E.Either<string[], Partial<Settings>> => {
  const quotas = given.quotas === 'aws' ? AWS_QUOTAS : (given.quotas ?? {})
  const settings = structure({}, MEMBERS).decode({
    ...given,
    quotas: isMap(quotas) ? quotas : undefined,
    resources: isMap(given.resources) ? given.resources : undefined,
  })
  const declared = readDeclarations(given.resources ?? {}, process.env)
  const others = Object.fromEntries(otherOptions.map((name) => [name, t.unknown]))
  const problems = [
    ...unknownMemberProblems(structure(others, MEMBERS), given),
    ...(isMap(quotas) ? [] : ['quotas must be an object, or "aws"']),
    ...(E.isLeft(declared) ? declared.left : []),
    ...(E.isLeft(settings) ? settings.left : []).map(
      ({ context, message }) => `${pathIn(context).slice(1)} must ${message}`,
    ),
  ]
  return E.isRight(settings) && problems.length === 0 ? withAccounts(settings.right) : E.left(problems)
}

/** Merges a library caller's settings over the defaults. Throws an error that lists every problem with them. */
export const settingsFrom = (chosen: Readonly<Record<string, unknown>>, otherOptions?: readonly string[]): Settings => {
  const given = checkSettings(chosen, otherOptions)
  if (E.isLeft(given)) throw new OperatorError(`${given.left.join('. ')}.`)
  return { ...DEFAULT_SETTINGS, ...given.right }
}
