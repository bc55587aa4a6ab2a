import { Lambda } from '@aws-sdk/client-lambda'
import { batchItemFailuresIn } from '../../../../domain/targets/results.js'
import type { TargetAdapter } from '../services/target-adapter.js'
import { answered, clientConfig, textOf, type ServiceConfig } from './sdk.js'

export const createAdapter = (config: ServiceConfig): TargetAdapter => {
  const client = new Lambda(clientConfig(config))
  return async ({ targetArn, entries, body, outputBytesMax }, callOptions) => {
    const { InvocationType, Qualifier, DurableExecutionName, TenantId } = entries[0]?.parameters.LambdaParameters ?? {}
    const type = InvocationType === 'REQUEST_RESPONSE' ? 'RequestResponse' : 'Event'
    const output = await client.invoke(
      { FunctionName: targetArn, InvocationType: type, Qualifier, DurableExecutionName, TenantId, Payload: body },
      callOptions,
    )
    const response = output.Payload && textOf(output.Payload)
    const answer = { ...answered(output), response, failed: batchItemFailuresIn(response) }
    if (!output.FunctionError)
      return outputBytesMax && output.Payload ? { ...answer, output: { bytes: output.Payload } } : answer
    const message = `The function reported an error (${output.FunctionError}).`
    return { ...answer, error: { code: 'COMPUTE_EXECUTION_ERROR', message } }
  }
}
