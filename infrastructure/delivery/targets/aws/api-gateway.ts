import { Sha256 } from '@smithy/core/checksum'
import { SignatureV4 } from '@smithy/signature-v4'
import * as E from 'fp-ts/lib/Either.js'
import { gatewayRequestOf } from '../../../../domain/targets/gateway.js'
import { unsent } from '../../../../domain/targets/invocation.js'
import type { TargetAdapter } from '../services/target-adapter.js'
import { awsHost, credentialsAt, type Site } from './sdk.js'

export const targetAdapterAt = (site: Site): TargetAdapter => {
  const credentials = credentialsAt(site)
  const signer = new SignatureV4({ service: 'execute-api', region: site.region, credentials, sha256: Sha256 })
  return async (invocation, callOptions) => {
    const request = gatewayRequestOf(invocation)
    if (E.isLeft(request)) return unsent('CUSTOMER_VALIDATION', `No request was sent: ${request.left}.`)
    const { apiId, stagePath, method, path, search, body } = request.right
    const base = site.endpoint
      ? `${site.endpoint.replace(/\/$/, '')}/${apiId}`
      : `https://${apiId}.execute-api.${awsHost(site)}`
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
    return site.network.exchange(url, { method, headers, body }, callOptions)
  }
}
