import { SFN } from '@aws-sdk/client-sfn'
import type { TargetAdapter } from '../services/target-adapter.js'
import { answered, clientConfig, textOf, unrecognized, type ServiceConfig } from './sdk.js'

export const createAdapter = (config: ServiceConfig): TargetAdapter => {
  const client = new SFN(clientConfig(config))
  return async ({ targetArn, entries, body }, callOptions) => {
    const { InvocationType, Name, TraceHeader } = entries[0]?.parameters.StepFunctionsParameters ?? {}
    const request = { stateMachineArn: targetArn, name: Name, traceHeader: TraceHeader, input: textOf(body) }
    if (InvocationType !== 'REQUEST_RESPONSE') {
      const output = await client.startExecution(request, callOptions)
      if (!output.executionArn) return unrecognized(output, 'it named no execution.')
      return { ...answered(output), response: output.executionArn }
    }
    const output = await client.startSyncExecution(request, callOptions)
    if (output.status === 'SUCCEEDED')
      return { ...answered(output), response: output.executionArn, output: { bytes: Buffer.from(output.output ?? '') } }
    return {
      ...answered(output),
      response: [output.error, output.cause].filter(Boolean).join(': '),
      error: { code: 'COMPUTE_EXECUTION_ERROR', message: `The execution ended as ${output.status}.` },
    }
  }
}
