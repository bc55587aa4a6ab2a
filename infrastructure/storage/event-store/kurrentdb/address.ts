import type { Credentials } from '@eventstore/db-client'
import { OperatorError } from '../../../support/operator-error.js'

export interface Address {
  /** The scheme and the hosts. It is safe to show. */
  readonly server: string
  /** The options to pass to the client. */
  readonly options: ReadonlyMap<string, string>
  /** The credentials are kept out of the client's connection string, which it prints in warnings and debug output. */
  readonly credentials: Credentials | undefined
  /** Begins the name of each of the ledger's streams. */
  readonly prefix: string
}

const OPTIONS = [
  'prefix',
  'tls',
  'tlsCAFile',
  'userCertFile',
  'userKeyFile',
  'connectionName',
  'discoveryInterval',
  'gossipTimeout',
  'maxDiscoverAttempts',
  'keepAliveInterval',
  'keepAliveTimeout',
]

// No error quotes the URL: in one that is malformed, any part may be the password.
const refusal = (problem: string) => new OperatorError(`The KurrentDB URL ${problem}.`)

const credentialsOf = (userInfo: string): Credentials => {
  const [username = '', ...password] = userInfo.split(':')
  if (password.length === 0) throw refusal('has a user but no password. Write USER:PASSWORD@HOST')
  try {
    return { username: decodeURIComponent(username), password: decodeURIComponent(password.join(':')) }
  } catch {
    throw refusal('has a stray % in its user or password. Write it as %25')
  }
}

const optionsOf = (query: string): Map<string, string> => {
  const options = new Map<string, string>()
  for (const [given, value] of new URLSearchParams(query)) {
    const name = OPTIONS.find((each) => each.toLowerCase() === given.toLowerCase())
    if (!name) throw refusal(`has an option that ledgerbus does not take. It takes ${OPTIONS.join(', ')}`)
    options.set(name, value)
  }
  return options
}

export const parseAddress = (url: string): Address => {
  const [, scheme, userInfo, hosts = '', query = ''] =
    /^(esdb(?:\+discover)?):\/\/(?:(.*)@)?([^?]*?)\/?(?:\?(.*))?$/s.exec(url) ?? []
  if (!scheme)
    throw refusal('must begin with esdb:// or esdb+discover://, also for servers that print theirs as kurrentdb://')
  if (!hosts.split(',').every((host) => /^[\w.-]+(:\d{1,5})?$/.test(host)))
    throw refusal('must name its servers as HOST or HOST:PORT, with commas between them and no path')
  const options = optionsOf(query)
  const prefix = options.get('prefix') ?? 'ledgerbus'
  options.delete('prefix')
  // A hyphen would end the category early, and a dot or a colon would reach into another ledger's names.
  if (!/^\w{1,64}$/.test(prefix)) throw refusal('must have a prefix of 1 to 64 letters, digits and underscores')
  const credentials = userInfo === undefined ? undefined : credentialsOf(userInfo)
  return { server: `${scheme}://${hosts}`, options, credentials, prefix }
}

/** What a ledger's streams are called in KurrentDB. Records are under `PREFIX.`, and bookkeeping under `PREFIX:`. */
export const namesUnder = (prefix: string) => ({
  records: (stream: string) => `${prefix}.${stream}`,
  /** Returns the ledger's name for a stream of records, or `undefined` for any other stream. */
  streamOf: (name: string) => (name.startsWith(`${prefix}.`) ? name.slice(prefix.length + 1) : undefined),
  format: `${prefix}:format`,
  drops: `${prefix}:drops`,
  parts: (appendId: string) => `${prefix}:parts-${appendId}`,
  splits: (stream: string) => `${prefix}:splits-${stream}`,
})
export type Names = ReturnType<typeof namesUnder>
