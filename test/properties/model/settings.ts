// The model's reading of a request: which are refused, and what Describe then shows. It knows one kind of target, an
// API destination, and shares no code with the product.

class Refused extends Error {}

export const refuseIf = (isWrong, error = 'InvalidInput') => {
  if (isWrong) throw new Refused(`${error}Exception`)
}

/** Returns what a model answers, or the name of the exception with which it refuses. */
export const modelled = (act) => {
  try {
    return { response: act() }
  } catch (error) {
    if (error instanceof Refused) return { error: error.message }
    throw error
  }
}

const outside = (value, least, most) => value < least || value > most

const parsed = (text) => {
  try {
    return JSON.parse(text)
  } catch {
    return refuseIf(true)
  }
}

export const DEFAULTS = {
  State: 'RUNNING',
  Type: 'UNORDERED',
  StartingPosition: 'LATEST',
  Transformer: { Type: 'RAW' },
  RetryPolicy: { MaxRetryAttempts: 5, MaxEventAgeInSeconds: 300, RetryStrategy: 'ALL' },
  BatchConfiguration: { MaxBatchSize: 1, MaxBatchWindowInSeconds: 0 },
}

/** What is wrong whatever it is sent to, and so is refused before the subscriber is looked for. */
export const checkShape = ({ Description, RetryPolicy, BatchConfiguration, OnFailureConfiguration }) => {
  refuseIf(Description?.length > 512)
  refuseIf(outside(RetryPolicy?.MaxRetryAttempts, 0, 185))
  refuseIf(outside(RetryPolicy?.MaxEventAgeInSeconds, 60, 86_400))
  refuseIf(outside(BatchConfiguration?.MaxBatchSize, 1, 500))
  refuseIf(outside(BatchConfiguration?.MaxBatchWindowInSeconds, 0, 300))
  refuseIf(OnFailureConfiguration?.Arn && !OnFailureConfiguration.Arn.startsWith('arn:aws:sqs:'))
}

export const checkRole = ({ InvokeConfiguration: block }) =>
  refuseIf(block && !block.RoleArn.includes(':000000000000:'), 'AccessDenied')

/** For each member, what is stored when it is supplied. Undefined stores nothing. */
const STORED = {
  State: (state) => state,
  Description: (text) => (text.trim() === '' ? undefined : text),
  LogConfiguration: (block) => block,
  OnFailureConfiguration: (block) => (block.Arn ? block : undefined),
  RetryPolicy: (block) => ({ ...DEFAULTS.RetryPolicy, ...block }),

  BatchConfiguration(block) {
    refuseIf(block.MaxBatchSize > 1)
    return { ...DEFAULTS.BatchConfiguration, ...block }
  },

  InvokeConfiguration(block, { InvokeConfiguration: { TargetArn } }) {
    refuseIf(Object.keys(block).some((name) => name.endsWith('Parameters') && name !== 'HttpParameters'))
    refuseIf(block.HttpParameters?.InvocationTimeoutSeconds !== undefined)
    return { ...block, TargetArn }
  },

  Transformer({ Type = 'RAW', JsonataConfiguration }) {
    refuseIf((Type === 'JSONATA') !== (JsonataConfiguration !== undefined))
    refuseIf(JsonataConfiguration && !labelOf(JsonataConfiguration))
    return { Type, JsonataConfiguration }
  },

  FilterConfiguration({ Filters, Language }) {
    if (!Filters && !Language) return undefined
    refuseIf(!Filters?.length)
    refuseIf(new Set(Filters.map(({ Scope }) => Scope)).size < Filters.length)
    const isValues = (list) => Array.isArray(list) && list.length > 0 && list.every((each) => typeof each === 'string')
    for (const { Pattern } of Filters) refuseIf(!Object.values(parsed(Pattern)).every(isValues))
    return { Filters, Language: 'EVENT_BRIDGE_PATTERN' }
  },
}

/** An omitted member is kept, and a supplied one is replaced whole. */
export const applied = (settings, request) => {
  const next = { ...settings }
  for (const member in STORED) if (member in request) next[member] = STORED[member](request[member], settings)
  return next
}

/** The model reads one expression, which wraps the event with a label. It takes any other for a syntax error. */
export const labelOf = ({ Expression }) => /^\{% \{"via": "(\w+)", "Data": \$events\.Data\} %\}$/.exec(Expression)?.[1]

/** The filters as sorted conditions, each a scope, a key and its allowed values. Equal filters give equal lists. */
export const conditionsOf = ({ FilterConfiguration }) =>
  (FilterConfiguration?.Filters ?? [])
    .flatMap(({ Scope, Pattern }) => Object.entries(JSON.parse(Pattern)).map(([key, values]) => [Scope, key, values]))
    .sort()
