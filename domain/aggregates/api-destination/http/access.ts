import type { Credentials } from '../../connection/credentials.js'
import { secretRefs, type Connection } from '../../connection/state.js'
import { hidden, revealed, type Field, type Fields, type Reveal } from '../../../targets/http/fields.js'
import { createMask, MASK, type Mask } from '../../../targets/http/mask.js'
import type { Token } from './oauth.js'

/** What a connection adds to each request, with its secrets in the clear. It lives only in memory. */
export interface Access {
  readonly authorization: Field
  readonly parameters: Fields
  readonly mask: Mask
  readonly token?: Token
}

/** The authorization header's name, what precedes the secret in it, and the secret. */
const authorizationParts = (
  credentials: Credentials,
  reveal: Reveal,
  token: Token | undefined,
): [string, string, string] => {
  switch (credentials.type) {
    case 'BASIC': {
      const pair = `${credentials.username}:${reveal(credentials.secretRef)}`
      return ['Authorization', 'Basic ', Buffer.from(pair).toString('base64')]
    }
    case 'API_KEY':
      return [credentials.header, '', reveal(credentials.secretRef)]
    case 'OAUTH_CLIENT_CREDENTIALS':
      if (token === undefined) throw new Error('An OAuth connection gives no access without a token')
      return ['Authorization', 'Bearer ', token.value]
  }
}

/** A target that decodes a secret may quote a part of it: the value of a pair, or a user name or password. */
const partsOf = (secret: string, { query }: Fields): string[] => {
  const [, basic] = /^Basic (.+)/.exec(secret) ?? []
  const pairs = query.filter(({ isEncodedPair }) => isEncodedPair).map(({ value }) => value)
  return [
    ...(basic === undefined ? [] : Buffer.from(basic, 'base64').toString().split(/:(.*)/s)),
    ...pairs.flatMap((pair) => [pair.slice(pair.indexOf('=') + 1), ...new URLSearchParams(pair).values()]),
  ]
}

export const accessThrough = (connection: Connection, reveal: Reveal, token?: Token): Access => {
  if (connection.credentials === undefined) throw new Error('A connection gives no access without credentials')
  const [header, scheme, secret] = authorizationParts(connection.credentials, reveal, token)
  const parameters = revealed(connection.parameters, reveal)
  return {
    authorization: hidden(header, secret, scheme),
    parameters,
    mask: createMask([secret, ...secretRefs(connection).map(reveal), ...partsOf(secret, parameters)]),
    token,
  }
}

/** The same fields with a mask for each secret, for planning a request that is not sent. */
export const maskedAccess = ({
  credentials,
  parameters,
}: Connection): Pick<Access, 'authorization' | 'parameters'> => ({
  authorization: hidden(credentials?.type === 'API_KEY' ? credentials.header : 'Authorization', MASK),
  parameters: revealed(parameters, () => MASK),
})
