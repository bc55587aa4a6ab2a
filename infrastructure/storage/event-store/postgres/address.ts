// Reads a ledger's URL. `pg` knows only part of what libpq accepts, so the rest is turned into URLs that it knows.
import { withoutPasswords } from '../../location.js'
import { OperatorError } from '../../../support/operator-error.js'

const DEFAULT_SCHEMA = 'ledgerbus'
const SSL_MODES = ['disable', 'allow', 'prefer', 'require', 'verify-ca', 'verify-full', 'no-verify']

/** One of the hosts in the URL. Its URLs are for `pg`, which ignores the `schema` parameter. */
export interface Host {
  readonly url: string
  /** The URL without TLS. It is present if the connection may fall back to that when the server refuses TLS. */
  readonly plainUrl?: string
}

export interface Address {
  readonly hosts: readonly Host[]
  readonly shown: string
  /** The schema's name, which is safe to put between quotes in SQL. */
  readonly schema: string
}

/** Overrides parameters by adding them again. `pg` takes the last, so the user's text need not be rewritten. */
const overriding = (url: string, parameters: Record<string, string>): string =>
  `${url}${url.includes('?') ? '&' : '?'}${new URLSearchParams(parameters).toString()}`

/** Hosts are listed with commas, either before the path or in the `host` and `port` parameters. */
const urlOfEachHost = (url: string, parameters: URLSearchParams): string[] => {
  const [hosts = [], ports = []] = ['host', 'port'].map((name) => parameters.get(name)?.split(','))
  if (hosts.length > 1)
    return hosts.map((host, index) => overriding(url, { host, port: ports[index] ?? ports[0] ?? '' }))
  const [, before = '', list = '', after = ''] = /^([^/]*\/\/(?:[^/?]*@)?)([^/?]*)(.*)$/s.exec(url) ?? []
  return list.split(',').map((host) => before + host + after)
}

const withTls = (url: string, parameters: URLSearchParams): Host => {
  const rootCertificate = parameters.get('sslrootcert')
  if (rootCertificate === 'system') return { url: overriding(url, { sslrootcert: '', sslmode: 'verify-full' }) }
  // With any of these and no mode, `pg` already knows whether to use TLS.
  const isImplied = ['ssl', 'sslcert', 'sslkey', 'sslrootcert', 'sslnegotiation'].some((name) => parameters.has(name))
  const mode = parameters.get('sslmode') ?? (isImplied ? undefined : process.env.PGSSLMODE || 'prefer')
  if (mode !== undefined && !SSL_MODES.includes(mode))
    throw new OperatorError(`The sslmode of the ledger's URL, or PGSSLMODE, must be one of ${SSL_MODES.join(', ')}.`)
  const isLikeLibpq = parameters.get('uselibpqcompat') === 'true'
  if (mode === 'prefer' || mode === 'allow')
    return {
      url: overriding(url, { sslmode: rootCertificate ? 'verify-full' : 'no-verify', uselibpqcompat: '' }),
      plainUrl: overriding(url, { sslmode: 'disable' }),
    }
  // `pg` checks the certificate in these modes too, but warns that a later version will not.
  if ((mode === 'require' || mode === 'verify-ca') && !isLikeLibpq)
    return { url: overriding(url, { sslmode: 'verify-full' }) }
  return { url }
}

export const addressOf = (text: string): Address => {
  const url = text.replace(/#.*/s, '')
  const parameters = new URLSearchParams(/\?.*/s.exec(url)?.[0])
  const schema = parameters.get('schema') ?? DEFAULT_SCHEMA
  if (!/^[a-z_][a-z0-9_]{0,62}$/.test(schema))
    throw new OperatorError(
      "The schema in the ledger's URL must be 1 to 63 lower-case letters, digits or underscores, and not start with a digit.",
    )
  const hosts = urlOfEachHost(url, parameters).map((each) => withTls(each, parameters))
  return { hosts, shown: withoutPasswords(text), schema }
}
