// A universal target calls any AWS action. There is no catalogue of actions here, so one that is well formed but
// does not exist is accepted, as is an input that lacks a member which the action requires.
import { isMap } from '../aws/shape.js'
import { readDocument } from '../support/json/document.js'
import { isExpression } from './transform/expression.js'
import type { TargetParameters } from './parameter-blocks.js'

const SDK_ID = /^[a-z][a-z0-9-]*$/
const LOWER_CAMEL_CASE = /^[a-z][A-Za-z0-9]*$/
const READ_ONLY = /^(get|list|describe)(?![a-z])/
const PUBLISHING = ['eventbridge:putEvents', 'eventbridge:putPartnerEvents']

/** Returns why `aws-sdk:{service}:{action}` cannot be a target, or `undefined` if it can. */
export const validateAction = (resource: string): string | undefined => {
  const [, service = '', action = ''] = resource.split(':')
  const invalid = (cause: string) => `The api ${action} is not valid for the service ${service}: ${cause}`
  if (!SDK_ID.test(service) || service === 'states') return invalid('a service is named by its SDK id, such as sfn')
  if (!LOWER_CAMEL_CASE.test(action)) return invalid('an action is written in lower camel case, such as sendMessage')
  if (READ_ONLY.test(action)) return invalid('a read-only action cannot be a target')
  return PUBLISHING.includes(`${service}:${action}`) ? invalid('make the event bus itself the target') : undefined
}

export const isJsonObject = (text: string): boolean => isMap(readDocument(text)?.value)

export const validateUniversalParameters = ({
  UniversalTargetParameters: block,
}: TargetParameters): string | undefined => {
  if (block === undefined) return 'UniversalTargetParameters is required when TargetArn is a USI target'
  if (isExpression(block.InvocationTimeoutSeconds ?? ''))
    return 'UniversalTargetParameters.InvocationTimeoutSeconds must be a literal, not an expression'
  return isExpression(block.Input) || isJsonObject(block.Input)
    ? undefined
    : 'UniversalTargetParameters.Input must be a JSON object or one expression'
}
