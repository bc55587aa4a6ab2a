// Asks what a change of templates would do. The sources are read here, and the query gets them without their secrets.
import * as E from 'fp-ts/lib/Either.js'
import { dirname, resolve } from 'node:path'
import { DEFAULT_REGION, parseResourceArn } from '../../domain/aws/arn.js'
import { dryRunSetUp } from '../../domain/declarations/dry-run.js'
import { masked } from '../../domain/declarations/stacks.js'
import type { AccountRegion } from '../../domain/event-sourcing/streams.js'
import { MASK, mapTexts, noticeInWords, withoutSecrets } from '../../domain/templates/set-up.js'
import type { Notice, SetUp, SetUpResource } from '../../domain/templates/set-up.js'
import type { WhatIfSetUp } from '../../projections/queries/what-if/set-ups/answer.js'
import type { ComparedSetUp, WhatIfSetUpRequest } from '../../projections/queries/what-if/set-ups/request.js'
import { deploymentOf } from './set-ups.js'
import { collect, type Inspector } from '../queries/inspector.js'
import type { Watch } from '../queries/sources.js'
import { LOCAL_ACCOUNT } from '../settings/access.js'
import { OperatorError } from '../support/operator-error.js'
import { readSetUp, type ReadOptions, type Source } from '../templates/read-set-up.js'

export interface WhatIfTemplatesRequest
  extends
    Pick<WhatIfSetUpRequest, 'since' | 'until' | 'examples'>,
    Pick<ReadOptions, 'parameters'>,
    Partial<AccountRegion> {
  /** The new sources. The account and the region are those of the events, unless they are given. */
  readonly templates: readonly Source[]
  /** The old sources. Without them the baseline is a Terraform plan's prior state, or the ledger's configuration. */
  readonly against?: readonly Source[]
}

/** `warnings` are those of reading the new sources. */
export type WhatIfTemplates = WhatIfSetUp & { readonly warnings: readonly Notice[] }

const orThrow = <A>(result: E.Either<Notice[], A>): A => {
  if (E.isLeft(result)) throw new OperatorError(result.left.map(noticeInWords).join('\n'))
  return result.right
}

const inWords = ({ account, region }: AccountRegion): string => `--account ${account} --region ${region}`

/** Chooses the account and region in which most of the set-up's buses hold events, and the caller's own among equals. */
const homeOfEvents = async (inspector: Inspector, setUp: SetUp | undefined, given: Partial<AccountRegion>) => {
  const busNames = new Set(
    setUp?.resources.map(({ members, name }) => {
      const bus = members.EventBusName ?? members.EventBusArn
      return typeof bus !== 'string' ? name : bus.startsWith('arn:') ? parseResourceArn(bus).name : bus
    }),
  )
  const homes = new Map<string, { home: AccountRegion; score: number }>()
  for (const { arn, isOwn } of await collect(inspector.busesWithEvents({}))) {
    const { account, region, name } = parseResourceArn(arn)
    if ((given.account ?? account) !== account || (given.region ?? region) !== region) continue
    const home = { account, region }
    const { score = isOwn ? 0.5 : 0 } = homes.get(inWords(home)) ?? {}
    homes.set(inWords(home), { home, score: score + Number(busNames.has(name)) })
  }
  const most = Math.max(...[...homes.values()].map(({ score }) => score))
  const best = [...homes.values()].filter(({ score }) => score === most).map(({ home }) => home)
  if (setUp && best.length > 1)
    throw new OperatorError(
      `The ledger has such buses in several accounts or regions. Give one of: ${best.map(inWords).join('; ')}.`,
    )
  return best[0] ?? { account: given.account ?? LOCAL_ACCOUNT, region: given.region ?? DEFAULT_REGION }
}

const rootsOf = ({ stacks }: SetUp) => stacks.filter(({ parent }) => parent === undefined)

/** A stack is named after its folder, and an old template is often saved in another. So it gets the new one's name. */
const readOld = (sources: readonly Source[], setUp: SetUp, options: ReadOptions): SetUp => {
  const first = orThrow(readSetUp(sources, options))
  const [olds, news] = [rootsOf(first), rootsOf(setUp)]
  const isRenamed = (at: number): boolean => !news.some(({ name }) => name === olds[at]?.name)
  if (olds.length !== news.length || !olds.some((_, at) => isRenamed(at))) return first
  const named = sources.map((source) => {
    const { path, stack } = typeof source === 'string' ? { path: source, stack: undefined } : source
    const at = olds.findIndex(({ file }) => [resolve(file), dirname(resolve(file))].includes(resolve(path)))
    return { path, stack: stack ?? (at >= 0 && isRenamed(at) ? news[at]!.name : undefined) }
  })
  return orThrow(readSetUp(named, options))
}

const unreadKeyOf = ({ stack, logicalId, digest }: Notice): string => JSON.stringify([stack, logicalId, digest])

/** Lists what the set-up left out, apart from what `other` left out too and is the same there. */
const unreadIn = (setUp: SetUp, other: SetUp | undefined): Pick<SetUp, 'skipped' | 'warnings'> => {
  const ofOther = new Set(other && [...other.skipped, ...other.warnings].map(unreadKeyOf))
  const mayChange = (notice: Notice) => notice.digest === undefined || !ofOther.has(unreadKeyOf(notice))
  return {
    skipped: setUp.skipped.filter(mayChange),
    warnings: setUp.warnings.filter((notice) => notice.leavesUnread && mayChange(notice)),
  }
}

/** Replaces each secret by its number in `secrets`, which is the same for both set-ups. */
const comparedOf = (setUp: SetUp, other: SetUp | undefined, secrets: readonly string[]): ComparedSetUp => {
  const hide = (text: string): string =>
    secrets.reduce((hidden, secret, at) => withoutSecrets(hidden, [secret]).replaceAll(MASK, `secret-${at}`), text)
  const resourceOf = (resource: SetUpResource) => {
    const { kind, home, origin, isImplied, secretPaths, standIns } = resource
    const members = mapTexts(resource.members, (text, path) => (secretPaths.includes(path) ? hide(text) : text))
    const hasSecretName = secretPaths.some((path) => /^(Archive|EventBus)?Name$|^EventBusArn$/.test(path))
    const [key, name, arn] = [resource.key, resource.name, resource.arn].map((text) =>
      hasSecretName ? hide(text) : text,
    )
    const { file, line, stack, logicalId } = origin
    const hidden = secretPaths.map((path) => ({ path, reason: 'secret', key: '' }))
    return {
      kind,
      home,
      key,
      name,
      arn,
      origin: { file, line, stack, logicalId },
      members,
      standIns: [...standIns, ...hidden],
      isImplied,
    }
  }
  const noticeOf = (notice: Notice) => {
    const { file, line, stack, logicalId, message, remedy } = masked(notice, secrets)
    return { file, line, stack, logicalId, message, remedy }
  }
  const { skipped, warnings } = unreadIn(setUp, other)
  const compared = {
    stacks: deploymentOf(setUp).stacks.map(({ name, home, file, source, parent }) => ({
      name,
      home,
      file,
      source,
      parent,
    })),
    resources: setUp.resources.map(resourceOf),
    skipped: skipped.map(noticeOf),
    warnings: warnings.map(noticeOf),
    physicalIds: setUp.physicalIds,
  }
  // A ledger that is opened here gets what a server would.
  return JSON.parse(JSON.stringify(compared)) as ComparedSetUp
}

/** These members of the answer quote the ledger's own rules and events, which may hold a secret of the templates. */
const QUOTES_LEDGER = /\b(from|to|text|failure|message|findings|notes)\b/

export const compareTemplates = async (
  inspector: Inspector,
  request: WhatIfTemplatesRequest,
  watch?: Watch,
): Promise<WhatIfTemplates> => {
  const { templates, against = [], parameters, since, until, examples } = request
  if (templates.length === 0) throw new OperatorError('Give at least one template.')
  // The first reading only finds the names of the buses. Its errors come again with the second.
  const optionsFor = async (sketch?: SetUp): Promise<ReadOptions> => ({
    home: await homeOfEvents(inspector, sketch, request),
    parameters,
    keepsSecrets: true,
  })
  const sketch = readSetUp(templates, await optionsFor())
  const options = await optionsFor(E.isRight(sketch) ? sketch.right : undefined)
  const setUp = orThrow(readSetUp(templates, options))
  const isPlan = against.length === 0 && setUp.stacks.some(({ hasBaseline }) => hasBaseline)
  if (isPlan && !setUp.stacks.every(({ hasBaseline }) => hasBaseline))
    throw new OperatorError(
      "A plan's prior state is no baseline for the other sources. Give the old ones with --against.",
    )
  const old = isPlan
    ? orThrow(readSetUp(templates, { ...options, baseline: true }))
    : against.length > 0
      ? readOld(against, setUp, options)
      : undefined
  const setUps = old ? [setUp, old] : [setUp]
  for (const each of setUps) orThrow(dryRunSetUp(each, Date.now()))

  const secrets = [...new Set(setUps.flatMap((each) => each.secrets))].sort((a, b) => b.length - a.length)
  const [compared, baseline] = [comparedOf(setUp, old, secrets), old && comparedOf(old, setUp, secrets)]
  const answer = await inspector.whatIfSetUp({ setUp: compared, against: baseline, since, until, examples }, watch)

  const shown = mapTexts(answer, (text, path) => (QUOTES_LEDGER.test(path) ? withoutSecrets(text, secrets) : text))
  return { ...(shown as WhatIfSetUp), warnings: setUp.warnings.map((notice) => masked(notice, secrets)) }
}
