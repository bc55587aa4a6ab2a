import { DEFAULT_REGION, REGION } from '../../domain/aws/arn.js'
import { isKeyId } from '../settings/key-rules.js'
import { OperatorError } from '../support/operator-error.js'

export interface Credentials {
  readonly accessKeyId: string
  readonly secretAccessKey: string
}

type Headers = Readonly<Record<string, string>>

/** Resolves with the headers to send. */
export type Signer = (method: string, url: URL, headers: Headers, body: Uint8Array | undefined) => Promise<Headers>

/**
 * Reads credentials from the environment. A server without access keys takes any, and shows the id in its history. No
 * session token is sent.
 */
const fromEnvironment = ({ AWS_ACCESS_KEY_ID = '', AWS_SECRET_ACCESS_KEY = '' } = process.env): Credentials => ({
  accessKeyId: isKeyId(AWS_ACCESS_KEY_ID) ? AWS_ACCESS_KEY_ID : 'ledgerbus-cli',
  secretAccessKey: AWS_SECRET_ACCESS_KEY,
})

export const createSigner = (region = DEFAULT_REGION, credentials = fromEnvironment(), service = 'events'): Signer => {
  if (!new RegExp(`^${REGION}$`).test(region)) throw new OperatorError(`'${region}' is not the name of a region.`)
  const { accessKeyId, secretAccessKey } = credentials
  return async (method, { protocol, host, hostname, pathname: path, searchParams }, headers, body) => {
    const [{ SignatureV4 }, { Sha256 }] = await Promise.all([
      import('@smithy/signature-v4'),
      import('@smithy/core/checksum'),
    ])
    const signer = new SignatureV4({
      service,
      region,
      credentials: { accessKeyId, secretAccessKey },
      sha256: Sha256,
    })
    const query = Object.fromEntries([...searchParams.keys()].map((name) => [name, searchParams.getAll(name)]))
    return (await signer.sign({ method, protocol, hostname, path, query, headers: { ...headers, host }, body })).headers
  }
}
