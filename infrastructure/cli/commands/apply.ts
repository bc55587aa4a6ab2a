import * as E from 'fp-ts/lib/Either.js'
import { dryRunSetUp } from '../../../domain/declarations/dry-run.js'
import { definitionOf } from '../../../domain/declarations/kinds/kinds.js'
import { masked } from '../../../domain/declarations/stacks.js'
import { noticeInWords, withoutSecrets, type Notice, type SetUp } from '../../../domain/templates/set-up.js'
import { plural } from '../../../projections/queries/context/wording.js'
import type { ApplySetUpResponse } from '../../declarations/operations.js'
import { deploymentOf, type Outcome } from '../../declarations/set-ups.js'
import { LOCAL_ACCOUNT } from '../../settings/access.js'
import { OperatorError } from '../../support/operator-error.js'
import { readSetUp } from '../../templates/read-set-up.js'
import { createClient, regionOf, type Client, type ClientOptions } from '../client.js'
import { Refused } from '../failures.js'
import { parametersIn, type ParameterOptions } from '../options/common.js'
import { report, styled, type Line, type OutputOptions } from '../terminal.js'

export interface ApplyOptions extends ClientOptions, OutputOptions, ParameterOptions {
  readonly dryRun?: boolean
}

/** With no server, nothing is known of what exists, so a resource has no action. */
type Row = Omit<Outcome, 'action'> & Partial<Pick<Outcome, 'action'>>

interface Result {
  readonly resources: readonly Row[]
  readonly warnings: readonly Notice[]
}

const failure = (problems: readonly Notice[], secrets: readonly string[] = []): OperatorError =>
  new OperatorError(
    [
      ...problems.map((problem) => noticeInWords(masked(problem, secrets))),
      `${plural(problems.length, 'problem')}. Nothing was changed.`,
    ].join('\n'),
  )

const judgeAlone = (setUp: SetUp): Result => {
  const judged = dryRunSetUp(setUp, Date.now())
  if (E.isLeft(judged)) throw failure(judged.left)
  const resources = setUp.resources.map(({ kind, name, origin: { stack, logicalId }, isImplied }) => {
    return { kind, name, stack, ...(!isImplied && { logicalId }) }
  })
  return { resources, warnings: [] }
}

const askServer = async (call: Client, setUp: SetUp, dryRun: boolean): Promise<Result> => {
  const withMask = (text: string): string => withoutSecrets(text, setUp.secrets)
  const response = await call<ApplySetUpResponse>('ApplySetUp', { ...deploymentOf(setUp), dryRun }).catch(
    (error: unknown) => {
      throw error instanceof Refused ? new Refused(error.code, withMask(error.message)) : error
    },
  )
  if ('problems' in response) throw failure(response.problems, setUp.secrets)
  if ('stopped' in response) throw new OperatorError(withMask(response.stopped))
  return response
}

const DONE = {
  create: 'created',
  update: 'updated',
  replace: 'replaced',
  delete: 'deleted',
  keep: 'kept',
  missing: 'missing',
  unchanged: 'unchanged',
} satisfies Record<Outcome['action'], string>

const headlineOf = (resources: readonly Row[], { stacks }: SetUp, dryRun: boolean): string => {
  const names = stacks.flatMap(({ name, home, parent }) => (parent ? [] : `${name} (${home.account}, ${home.region})`))
  const counts = Object.entries(DONE).flatMap(([action, done]) => {
    const count = resources.filter((each) => each.action === action).length
    return count > 0 ? `${count} ${done}` : []
  })
  const result = counts.length > 0 ? counts.join(', ') : plural(resources.length, 'resource')
  const what = names.join(', ') || 'the sources'
  return dryRun ? `A dry run of ${what}: ${result}. Nothing was changed.` : `Applied ${what}: ${result}.`
}

const rowsInWords = (resources: readonly Row[]): Line[] => {
  const shown = resources.filter(({ action }) => action !== 'unchanged')
  return shown.map(({ action, kind, name, logicalId }) => [
    action ? `  ${DONE[action].padEnd(8)}` : '',
    `  ${definitionOf(kind).label.padEnd(15)}  ${name}`,
    styled('dim', logicalId ? `  ${logicalId}` : ''),
  ])
}

const noticesInWords = (heading: string, notices: readonly Notice[]): Line[] =>
  notices.length > 0 ? ['', heading, ...notices.map((each) => [styled('yellow', `  ${noticeInWords(each)}`)])] : []

const NOT_CHECKED = 'IAM roles and the policies of targets are not checked, so what works here may be denied on AWS.'

/** `usesServer` is false for a dry run that was given no endpoint. */
export const apply = async (sources: string[], options: ApplyOptions, usesServer: boolean): Promise<void> => {
  const { dryRun = false } = options
  const region = regionOf(options)
  const call = usesServer ? createClient(options.endpoint, region) : undefined
  const account = call ? (await call<{ Account: string }>('GetCallerIdentity', {})).Account : LOCAL_ACCOUNT
  const read = readSetUp(sources, { home: { account, region }, parameters: parametersIn(options) })
  if (E.isLeft(read)) throw failure(read.left)
  const setUp = read.right
  const result = call ? await askServer(call, setUp, dryRun) : judgeAlone(setUp)

  const { resources } = result
  const { skipped } = setUp
  const warnings = [...setUp.warnings, ...result.warnings.map((each) => masked(each, setUp.secrets))]
  const stacks = setUp.stacks.map(({ name, home, file }) => ({ name, ...home, file }))
  report(
    options,
    { dryRun, stacks, resources, skipped, warnings },
    [styled('bold', headlineOf(resources, setUp, dryRun))],
    ...rowsInWords(resources),
    ...noticesInWords('Skipped:', skipped),
    ...noticesInWords('Warnings:', warnings),
    '',
    [styled('dim', NOT_CHECKED)],
  )
}
