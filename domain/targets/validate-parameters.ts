// Validates target parameters when they are configured. Rules that depend on a bus event apply at delivery.
import { expressionSyntaxError, isExpression } from './transform/expression.js'
import {
  NEVER_EVALUATED,
  TIMEOUT_SECONDS_MAX,
  UNIVERSAL_INPUT,
  type ParameterBlockName,
  type TargetParameters,
} from './parameter-blocks.js'
import type { Target } from './target-types.js'
import { validateUniversalParameters } from './universal.js'

const EXPRESSION_CHARACTERS_MAX = 8192
const ATTRIBUTE_MAP_BYTES_MAX = 1024 * 1024

/** Returns why the parameters are invalid for the target, or `undefined` if they are valid. */
export const validateParameters = (parameters: TargetParameters, target: Target): string | undefined =>
  validateBlockName(parameters, target) ??
  validateForTargetType(parameters, target) ??
  validateTimeout(parameters, target) ??
  textsOf(parameters).map(validateExpression).find(Boolean)

/** A target accepts at most one block, so a request with two always fails here. */
const validateBlockName = (parameters: TargetParameters, { arn, block }: Target): string | undefined => {
  const unsupported = (Object.keys(parameters) as ParameterBlockName[]).find((name) => name !== block)
  return unsupported && `${unsupported} is not supported for target ${arn}. Expected ${block ?? 'no target parameters'}`
}

const validateForTargetType = (parameters: TargetParameters, target: Target): string | undefined => {
  switch (target.type) {
    case 'sqs':
    case 'sns':
      return validateAttributes(parameters)
    case 'api-gateway':
      return validatePathValues(parameters) ?? validateSignedHeaders(parameters)
    case 'api-destination':
      return parameters.HttpParameters?.InvocationTimeoutSeconds === undefined
        ? validatePathValues(parameters)
        : 'InvocationTimeoutSeconds is only supported for API Gateway HTTP targets'
    case 'msk':
      return validateMskParameters(parameters, target)
    case 'universal':
      return validateUniversalParameters(parameters)
    default:
      return undefined
  }
}

const validateAttributes = ({ SqsParameters: sqs, SnsParameters: sns }: TargetParameters): string | undefined => {
  const maps = {
    'SqsParameters.MessageAttributes': sqs?.MessageAttributes,
    'SqsParameters.MessageSystemAttributes': sqs?.MessageSystemAttributes,
    'SnsParameters.MessageAttributes': sns?.MessageAttributes,
  }
  for (const [member, attributes = {}] of Object.entries(maps)) {
    let bytes = 0
    for (const [name, { DataType = '', StringValue = '', BinaryValue = '' }] of Object.entries(attributes)) {
      if (/\{%|%\}/.test(BinaryValue)) return `${member}.${name}.BinaryValue is Base64 and cannot hold an expression`
      bytes += Buffer.byteLength(name + DataType + StringValue + BinaryValue)
    }
    if (bytes > ATTRIBUTE_MAP_BYTES_MAX) return `${member} exceeds maximum size of ${ATTRIBUTE_MAP_BYTES_MAX} bytes`
  }
  return undefined
}

const validatePathValues = ({ HttpParameters: http }: TargetParameters): string | undefined =>
  http?.PathParameterValues?.some((value) => value.trim() === '')
    ? 'HttpParameters.PathParameterValues must not contain a blank value'
    : undefined

/** A request to API Gateway is signed, so no header may replace a part of the signature. */
const validateSignedHeaders = ({ HttpParameters: http }: TargetParameters): string | undefined => {
  const refused = Object.keys(http?.HeaderParameters ?? {}).find(
    (name) => isExpression(name) || /^(authorization$|host$|x-amz)/i.test(name),
  )
  return (
    refused &&
    `HttpParameters.HeaderParameters cannot have the header ${refused}: for an API Gateway target, ` +
      'a name must not be an expression, Authorization, Host or X-Amz*'
  )
}

/** AWS ends a serverless cluster's id with `-s` and a number. */
const SERVERLESS_CLUSTER = /-s\d+$/

const validateMskParameters = ({ MskParameters: msk }: TargetParameters, { arn }: Target): string | undefined => {
  if (msk === undefined) return 'MskParameters is required when TargetArn is an MSK cluster'
  return msk.Connectivity === 'PUBLIC' && SERVERLESS_CLUSTER.test(arn)
    ? 'MskParameters.Connectivity must be PRIVATE for a serverless cluster'
    : undefined
}

const validateTimeout = (parameters: TargetParameters, { block }: Target): string | undefined => {
  const given = block && parameters[block]
  const timeout = given && 'InvocationTimeoutSeconds' in given ? given.InvocationTimeoutSeconds : undefined
  if (timeout === undefined || isExpression(timeout)) return undefined
  return /^\d+$/.test(timeout) && Number(timeout) >= 1 && Number(timeout) <= TIMEOUT_SECONDS_MAX
    ? undefined
    : `${block}.InvocationTimeoutSeconds must be a whole number from 1 to ${TIMEOUT_SECONDS_MAX}`
}

interface Text {
  readonly member: string
  readonly text: string
}

/** Lists every string in a value, including the keys of maps, with the member that holds it. */
const textsOf = (value: unknown, path: readonly string[] = []): Text[] => {
  const member = path.join('.')
  if (typeof value === 'string') return [{ member, text: value }]
  return Object.entries(value ?? {}).flatMap(([key, inner]) => [
    { member, text: key },
    ...textsOf(inner, [...path, key]),
  ])
}

const validateExpression = ({ member, text }: Text): string | undefined => {
  if (!isExpression(text) || NEVER_EVALUATED.test(member)) return undefined
  // A universal target's input is a whole request, and has a larger limit of its own.
  if (member !== UNIVERSAL_INPUT && [...text].length > EXPRESSION_CHARACTERS_MAX)
    return `${member} holds an expression of more than ${EXPRESSION_CHARACTERS_MAX} characters`
  const error = expressionSyntaxError(text)
  return error && `${member} is not a valid JSONata expression: ${error}`
}
