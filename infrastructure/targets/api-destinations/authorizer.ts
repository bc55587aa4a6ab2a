import * as E from 'fp-ts/lib/Either.js'
import { accessThrough, type Access } from '../../../domain/api-destination/http/access.js'
import type { Reveal } from '../../../domain/api-destination/http/fields.js'
import { createMask } from '../../../domain/api-destination/http/mask.js'
import { readToken, tokenRequest, type Token } from '../../../domain/api-destination/http/oauth.js'
import { parseArn } from '../../../domain/api/arn.js'
import type { OAuthCredentials } from '../../../domain/connection/credentials.js'
import { decide, stillUses, type ConnectionCommand } from '../../../domain/connection/decide.js'
import { secretRefs, type Connection } from '../../../domain/connection/state.js'
import type { Failure } from '../../../domain/delivery/attempt.js'
import { streams } from '../../../domain/streams.js'
import { OperatorError } from '../../operator-error.js'
import type { Context } from '../../runtime/context.js'
import type { SecretStore } from '../../secrets/secret-store.js'
import type { HttpTransport } from '../http/transport.js'

/** What is held in memory for one version of a connection's credentials. Tokens are kept nowhere else. */
interface Session {
  readonly credentialsVersion: number
  token?: Token
  /** For the connection exactly as it was when the access was made. */
  ready?: { readonly connection: Connection; readonly access: Access }
  opening?: Promise<UnlessChanged<Access>>
}

/** Undefined when the connection changed meanwhile, so that the caller must look again. */
type UnlessChanged<A> = E.Either<Failure, A> | undefined

/** Turns connections into access to destinations, and records what endpoints say of their credentials. */
export const createAuthorizer = (context: Context, secrets: SecretStore, transport: HttpTransport) => {
  const { clock, projections } = context
  const sessions = new Map<string, Session>()
  const refusedTokens = new WeakSet<Token>()

  const sessionOf = ({ arn, credentialsVersion }: Connection): Session => {
    const known = sessions.get(arn)
    if (known?.credentialsVersion === credentialsVersion) return known
    const session = { credentialsVersion }
    sessions.set(arn, session)
    return session
  }

  const isCurrent = (connection: Connection): boolean => projections.connections.byArn(connection.arn) === connection

  const isFresh = (token: Token | undefined): token is Token => token !== undefined && clock.nowMs() < token.staleAtMs

  const record = ({ arn, name }: Connection, command: ConnectionCommand) =>
    context.transact(streams.connection(parseArn(arn), name), { cause: 'authorization' }, () =>
      decide(command, projections.connections.byArn(arn)),
    )

  const readSecrets = async (connection: Connection): Promise<Reveal | undefined> => {
    const found = new Map<string, string | undefined>()
    for (const ref of secretRefs(connection)) found.set(ref, await secrets.get(ref))
    // Another node erases a secret once it is replaced, which this one may have yet to read.
    if ([...found.values()].includes(undefined)) await context.catchUp()
    if (!isCurrent(connection)) return undefined
    return (ref) => {
      const secret = found.get(ref)
      if (secret !== undefined) return secret
      throw new OperatorError(
        `The secret store lacks a secret of ${connection.arn}. Restore it, or give it again with UpdateConnection.`,
      )
    }
  }

  const fetchToken = async (
    connection: Connection,
    credentials: OAuthCredentials,
    reveal: Reveal,
  ): Promise<UnlessChanged<Token>> => {
    const mask = createMask(secretRefs(connection).map(reveal))
    const requestedMs = clock.nowMs()
    const token = readToken(await transport.exchange(...tokenRequest(credentials, reveal)), requestedMs, mask)
    if (E.isRight(token)) return token
    const { reason, passing } = token.left
    // Credentials that have never worked get no benefit of the doubt.
    if (passing && connection.status === 'AUTHORIZED') return E.left(passing)
    await record(connection, { type: 'FailAuthorization', tried: connection, reason })
    return undefined
  }

  const openSession = async (connection: Connection, session: Session): Promise<UnlessChanged<Access>> => {
    const { credentials } = connection
    const reveal = await readSecrets(connection)
    if (reveal === undefined) return undefined
    if (credentials?.type === 'OAUTH_CLIENT_CREDENTIALS' && !isFresh(session.token)) {
      const token = await fetchToken(connection, credentials, reveal)
      if (token === undefined || E.isLeft(token)) return token
      session.token = token.right
    }
    if (!isCurrent(connection)) return undefined
    session.ready = { connection, access: accessThrough(connection, reveal, session.token) }
    return E.right(session.ready.access)
  }

  /** Reads the secrets, and fetches a token if one is due. Everyone who asks meanwhile shares the result. */
  const open = (connection: Connection): Promise<UnlessChanged<Access>> => {
    const session = sessionOf(connection)
    return (session.opening ??= openSession(connection, session).finally(() => (session.opening = undefined)))
  }

  return {
    open,

    /** The access that can be used without waiting, if there is one. It is the same object for as long as it lasts. */
    ready(connection: Connection): Access | undefined {
      const ready = sessions.get(connection.arn)?.ready
      if (ready?.connection !== connection) return undefined
      return ready.access.token === undefined || isFresh(ready.access.token) ? ready.access : undefined
    },

    wasRefused: ({ token }: Access): boolean => token !== undefined && refusedTokens.has(token),

    /** Gets the first token for new OAuth credentials. */
    async authorize(arn: string): Promise<void> {
      for (;;) {
        const connection = projections.connections.byArn(arn)
        if (connection?.status !== 'AUTHORIZING') return
        const opened = await open(connection)
        if (opened && E.isRight(opened)) await record(connection, { type: 'ConfirmAuthorization', tried: connection })
      }
    },

    /** A destination refused this access: a token is replaced, and any other credentials are given up. */
    async refused(connection: Connection, access: Access, reason: string): Promise<void> {
      const current = projections.connections.byArn(connection.arn)
      if (current === undefined || !stillUses(current, connection)) return
      if (access.token === undefined) {
        await record(connection, { type: 'FailAuthorization', tried: connection, reason })
        return
      }
      // Every request in flight with the token is refused, and only the first calls for a new one.
      refusedTokens.add(access.token)
      const session = sessionOf(current)
      if (session.token !== access.token) return
      session.token = session.ready = undefined
      await open(current)
    },

    /** Lets go of the secrets and token of a connection that can no longer use them. */
    forget(arn: string): void {
      sessions.delete(arn)
    },
  }
}
