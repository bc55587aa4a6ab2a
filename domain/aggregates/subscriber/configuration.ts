// One rule serves creating and updating: an omitted member keeps what is stored, and a supplied block replaces it
// whole, so whatever the block leaves out returns to its default. A create starts from the defaults.
import * as E from 'fp-ts/lib/Either.js'
import { parseArn } from '../../aws/arn.js'
import { descriptionOf } from '../../aws/members.js'
import { refuse, type Result } from '../../event-sourcing/refusal.js'
import { expressionSyntaxError } from '../../targets/transform/expression.js'
import { filtersProblem } from './filters.js'
import type { Blocks } from './requests.js'
import type { Configuration } from './state.js'
import { validateParameters } from '../../targets/validate-parameters.js'
import type { Target } from '../../targets/target-types.js'

/** The role has no default: a create always supplies it. */
export const defaultsFor = (target: Target, roleArn: string): Configuration => ({
  filters: [],
  transformer: { Type: 'RAW' },
  parameters: {},
  roleArn,
  retryPolicy: { MaxRetryAttempts: 5, MaxEventAgeInSeconds: 300, RetryStrategy: 'ALL' },
  batching: { MaxBatchSize: target.batchSize.default, MaxBatchWindowInSeconds: 0 },
})

export const configure = (stored: Configuration, blocks: Blocks, target: Target): Result<Configuration> => {
  const { Description, FilterConfiguration, Transformer, RetryPolicy, BatchConfiguration, OnFailureConfiguration } =
    blocks
  // The role and the parameters are one block, so sending only the role drops the parameters.
  const { RoleArn: roleArn, ...parameters } = blocks.InvokeConfiguration ?? {
    RoleArn: stored.roleArn,
    ...stored.parameters,
  }

  const problem =
    (blocks.InvokeConfiguration && validateParameters(parameters, target)) ??
    (FilterConfiguration && filtersProblem(FilterConfiguration)) ??
    (Transformer && transformerProblem(Transformer, target)) ??
    (BatchConfiguration && batchProblem(BatchConfiguration, target))
  if (problem) return refuse('InvalidInput', problem)

  const defaults = defaultsFor(target, roleArn)
  return E.right({
    description: Description === undefined ? stored.description : descriptionOf(Description),
    filters: FilterConfiguration ? (FilterConfiguration.Filters ?? defaults.filters) : stored.filters,
    transformer: Transformer ? { ...defaults.transformer, ...Transformer } : stored.transformer,
    parameters,
    roleArn,
    retryPolicy: RetryPolicy ? { ...defaults.retryPolicy, ...RetryPolicy } : stored.retryPolicy,
    batching: BatchConfiguration ? { ...defaults.batching, ...BatchConfiguration } : stored.batching,
    onFailureArn: OnFailureConfiguration ? OnFailureConfiguration.Arn : stored.onFailureArn,
    logging: blocks.LogConfiguration ?? stored.logging,
  })
}

/** A subscriber can act only under a role in its own account. */
export const authorizeRole = ({ InvokeConfiguration: invoke }: Blocks, subscriberArn: string): Result<void> => {
  const { account } = parseArn(subscriberArn)
  const roleAccount = invoke ? parseArn(invoke.RoleArn).account : account
  if (roleAccount === account) return E.right(undefined)
  const reason = `InvokeConfiguration.RoleArn must be a role of account ${account}, which the caller is in, and not of ${roleAccount}.`
  return E.left({ code: 'AccessDenied', message: 'Access denied.', reason })
}

const transformerProblem = (block: NonNullable<Blocks['Transformer']>, target: Target): string | undefined => {
  const { Type = 'RAW', JsonataConfiguration: jsonata } = block
  if (target.rawOnly && Type !== 'RAW') return `Transformer.Type must be RAW for target ${target.arn}`
  if (Type !== 'JSONATA') return jsonata && 'Transformer.JsonataConfiguration is only supported when Type is JSONATA'
  if (jsonata === undefined) return 'Transformer.JsonataConfiguration is required when Type is JSONATA'
  const error = expressionSyntaxError(jsonata.Expression)
  return error && `Transformer.JsonataConfiguration.Expression is not a valid JSONata expression: ${error}`
}

const batchProblem = (block: NonNullable<Blocks['BatchConfiguration']>, target: Target): string | undefined => {
  const { MaxBatchSize: size, MaxBatchWindowInSeconds: windowSeconds } = block
  if (target.type === 'universal' && (size === undefined || windowSeconds === undefined))
    return 'BatchConfiguration with MaxBatchSize and MaxBatchWindowInSeconds is required for a universal target'
  return size !== undefined && size > target.batchSize.max
    ? `BatchConfiguration.MaxBatchSize must be at most ${target.batchSize.max} for target ${target.arn}`
    : undefined
}
