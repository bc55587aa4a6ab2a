// Checks that resolved parameters can be put into a request at all. The service itself enforces its other limits.
import * as E from 'fp-ts/lib/Either.js'
import { plain } from './http/fields.js'
import { validateHeaders } from './http/headers.js'
import { isMap } from '../aws/shape.js'
import type { TargetParameters } from './parameter-blocks.js'
import { gatewayRequestOf } from './gateway.js'
import type { Invocation } from './invocation.js'

const NOT_UNICODE = 'a parameter holds text that is not valid Unicode'

/** Half of a surrogate pair cannot be percent-encoded. */
const isUnicode = (value: unknown): boolean => {
  if (typeof value === 'string') return !/\p{Surrogate}/u.test(value)
  return !isMap(value) || Object.entries(value).flat().every(isUnicode)
}

const validateEntry = ({ SqsParameters, SnsParameters, LambdaParameters }: TargetParameters): string | undefined => {
  if (SqsParameters)
    return Number.isInteger(Number(SqsParameters.DelaySeconds ?? 0))
      ? undefined
      : 'SqsParameters.DelaySeconds is not a whole number'
  // SNS takes its parameters as a form.
  if (SnsParameters) return isUnicode(SnsParameters) ? undefined : NOT_UNICODE
  if (!LambdaParameters) return undefined
  const { Qualifier, DurableExecutionName = '', TenantId = '' } = LambdaParameters
  const headers = [plain('X-Amz-Durable-Execution-Name', DurableExecutionName), plain('X-Amz-Tenant-Id', TenantId)]
  return isUnicode(Qualifier) ? validateHeaders(headers) : NOT_UNICODE
}

/**
 * Returns why an invocation cannot be sent, or `undefined` if it can. A route replaces the service, so the service's
 * rules do not apply to it, except that an API Gateway call is an HTTP request wherever it goes.
 */
export const validateInvocation = (invocation: Invocation, isRouted: boolean): string | undefined => {
  if (invocation.targetType === 'api-gateway') {
    const request = gatewayRequestOf(invocation)
    return E.isLeft(request) ? request.left : undefined
  }
  if (isRouted) return undefined
  for (const { parameters } of invocation.entries) {
    const problem = validateEntry(parameters)
    if (problem !== undefined) return problem
  }
  return undefined
}
