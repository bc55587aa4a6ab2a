import { Sha256 } from '@smithy/core/checksum'
import { SignatureV4 } from '@smithy/signature-v4'
import * as E from 'fp-ts/lib/Either.js'
import { gatewayRequestOf } from '../../../../domain/targets/gateway.js'
import { unsent } from '../../../../domain/targets/invocation.js'
import type { TargetAdapter } from '../services/target-adapter.js'
import { awsHost, credentialsFor, type ServiceConfig } from './sdk.js'

export const createAdapter = (config: ServiceConfig): TargetAdapter => {
  const credentials = credentialsFor(config)
  const signer = new SignatureV4({ service: 'execute-api', region: config.region, credentials, sha256: Sha256 })
  return async (invocation, callOptions) => {
    const request = gatewayRequestOf(invocation)
    if (E.isLeft(request)) return unsent('CUSTOMER_VALIDATION', `No request was sent: ${request.left}.`)
    const { apiId, stagePath, method, path, search, body } = request.right
    const base = config.endpoint
      ? `${config.endpoint.replace(/\/$/, '')}/${apiId}`
      : `https://${apiId}.execute-api.${awsHost(config)}`
    const url = new URL(`${base}${stagePath}${path}${search}`)
    const { protocol, host, hostname, pathname, searchParams } = url
    const query = Object.fromEntries(searchParams)
    const unsigned = { ...request.right.headers, host }
    const { headers } = await signer.sign({
      method,
      protocol,
      hostname,
      path: pathname,
      query,
      headers: unsigned,
      body,
    })
    return config.network.exchange(url, { method, headers, body }, callOptions)
  }
}
