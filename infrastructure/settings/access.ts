import type * as t from 'io-ts'
import { RoleArn } from '../../domain/aws/arn.js'
import { Account } from '../../domain/aws/members.js'
import { flag, integer, list, refined, structure, text } from '../../domain/aws/shape.js'
import { ConfiguredSecret } from './configured-secret.js'
import { KEY_ID_LENGTH_MAX, KEY_ID_PATTERN } from './key-rules.js'

/** The default of the setting `account`. */
export const LOCAL_ACCOUNT = '000000000000'

const AccessKey = structure(
  { id: text({ min: 1, max: KEY_ID_LENGTH_MAX, pattern: KEY_ID_PATTERN }), secret: ConfiguredSecret, account: Account },
  {
    /** The name that history shows for whoever uses the key. The default is the id. */
    label: text({ min: 1, max: 128, pattern: '[^\\u0000-\\u001F\\u007F-\\u009F]*' }),
    readOnly: flag,
    /** Its investigations see every account, and it may read the raw ledger. */
    operator: flag,
    /** The role that policies know it by. */
    roleArn: RoleArn,
  },
)
export type AccessKey = t.TypeOf<typeof AccessKey>

const AccessKeys = refined(
  list(
    refined(AccessKey, ({ account, roleArn }) =>
      roleArn && !roleArn.includes(`::${account}:role/`) ? 'have a roleArn in its own account' : undefined,
    ),
    { min: 1, max: 10_000 },
  ),
  (keys) => {
    const ids = new Set<string>()
    const duplicate = keys.find(({ id }) => ids.size === ids.add(id).size)
    return duplicate && `have the id ${duplicate.id} only once`
  },
)

const Tls = structure({ certFile: text({ min: 1 }), keyFile: text({ min: 1 }) })

/** The URL may have no query, since a webhook's path is added to it, and no password, since Describe would show it. */
const PublicUrl = refined(text({ max: 1024 }), (url) =>
  /^https?:\/\/[^\s?#@]+$/.test(url) && URL.canParse(url)
    ? undefined
    : 'be an http or https URL with no credentials, query or fragment',
)

/** Who may call, and how they connect. */
export interface AccessSettings {
  /** Without access keys, the account of a caller whose key id is not itself an account. Declared resources are in it. */
  readonly account: string
  /** With none, any credentials are accepted, but only from this machine. */
  readonly accessKeys?: readonly AccessKey[]
  /** The paths of the certificate and its key, as PEM files. */
  readonly tls?: t.TypeOf<typeof Tls>
  /** Says that a proxy ends TLS in front, so that plain HTTP may be served beyond loopback. */
  readonly behindTlsProxy?: boolean
  /** Where webhook providers reach the server, if that is not the address that it listens on. */
  readonly publicUrl?: string
  /** The size of a bus's `default` policy. */
  readonly policyBytesMax: number
}

export const ACCESS_DEFAULTS: AccessSettings = { account: LOCAL_ACCOUNT, policyBytesMax: 20_480 }

export const ACCESS_MEMBERS = {
  account: Account,
  accessKeys: AccessKeys,
  tls: Tls,
  behindTlsProxy: flag,
  publicUrl: PublicUrl,
  policyBytesMax: integer({ min: 1, max: 389_120 }),
} satisfies Record<keyof AccessSettings, unknown>
