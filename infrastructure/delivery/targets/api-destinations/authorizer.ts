import * as E from 'fp-ts/lib/Either.js'
import { accessThrough, type Access } from '../../../../domain/aggregates/api-destination/http/access.js'
import { tokenRefused } from '../../../../domain/targets/http/failures.js'
import type { Reveal } from '../../../../domain/targets/http/fields.js'
import { createMask } from '../../../../domain/targets/http/mask.js'
import {
  readToken,
  tokenRequest,
  type Token,
  type TokenDenial,
} from '../../../../domain/aggregates/api-destination/http/oauth.js'
import { refusesCredentials } from '../../../../domain/targets/http/response.js'
import { parseArn } from '../../../../domain/aws/arn.js'
import type { OAuthCredentials } from '../../../../domain/aggregates/connection/credentials.js'
import { decide, stillUses, type ConnectionCommand } from '../../../../domain/aggregates/connection/decide.js'
import { secretRefs, type Connection } from '../../../../domain/aggregates/connection/state.js'
import type { AttemptResult, Failure } from '../../../../domain/targets/attempt-result.js'
import { streams } from '../../../../domain/event-sourcing/streams.js'
import { OperatorError } from '../../../support/operator-error.js'
import type { Context } from '../../../runtime/context.js'
import type { SecretStore } from '../../../storage/secrets/secret-store.js'
import type { HttpTransport } from '../http/transport.js'

/** What is held in memory for one version of a connection's credentials. Tokens are kept nowhere else. */
interface Session {
  readonly credentialsVersion: number
  token?: Token
  /** When a destination or the token endpoint last accepted the credentials. */
  acceptedMs?: number
  /** The token endpoint's last answer, if it was a refusal, and when it may be asked again. */
  refusal?: { readonly denial: TokenDenial; readonly untilMs: number }
  /** The cached access, which is valid only for this very `connection` object. */
  ready?: { readonly connection: Connection; readonly access: Access }
  opening?: Promise<UnlessChanged<Access>>
}

/** A result, or `undefined` if the connection changed meanwhile, in which case the caller must look it up again. */
type UnlessChanged<A> = E.Either<Failure, A> | undefined

/** A token endpoint that keeps refusing is asked no more often than this, however many deliveries are due. */
const REFUSED_FETCH_PAUSE_MS = 1000

/** The authorizer gets the secrets and tokens that connections need, and records whether endpoints accept them. */
export const createAuthorizer = (context: Context, secrets: SecretStore, transport: HttpTransport) => {
  const { clock, projections, settings } = context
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

  /** Runs a command on a connection. Most commands change nothing, and those skip the stream's lock. */
  const record = async ({ arn, name }: Connection, command: ConnectionCommand): Promise<void> => {
    const decideNow = () => decide(command, projections.connections.byArn(arn))
    const decision = decideNow()
    if (E.isRight(decision) && decision.right.length > 0)
      await context.transact(streams.connection(parseArn(arn), name), { cause: 'authorization' }, decideNow)
  }

  const confirm = (tried: Connection) => record(tried, { type: 'ConfirmAuthorization', tried })

  const fail = (tried: Connection, { acceptedMs }: Session, reason: string) => {
    const final = settings.stopWhenDeauthorized
    return record(tried, { type: 'FailAuthorization', tried, reason, final, nowMs: clock.nowMs(), acceptedMs })
  }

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
    session: Session,
    credentials: OAuthCredentials,
    reveal: Reveal,
  ): Promise<E.Either<TokenDenial, Token>> => {
    const { refusal } = session
    const requestedMs = clock.nowMs()
    if (refusal && requestedMs < refusal.untilMs) return E.left(refusal.denial)
    const mask = createMask(secretRefs(connection).map(reveal))
    const token = readToken(await transport.exchange(...tokenRequest(credentials, reveal)), requestedMs, mask)
    // One refusal may be a glitch of the endpoint, so the pause starts with the second in a row.
    const untilMs = refusal ? clock.nowMs() + REFUSED_FETCH_PAUSE_MS : 0
    session.refusal = E.isLeft(token) && !token.left.passing ? { denial: token.left, untilMs } : undefined
    return token
  }

  const openSession = async (connection: Connection, session: Session): Promise<UnlessChanged<Access>> => {
    const { credentials } = connection
    const reveal = await readSecrets(connection)
    if (reveal === undefined) return undefined
    if (credentials?.type === 'OAUTH_CLIENT_CREDENTIALS' && !isFresh(session.token)) {
      const token = await fetchToken(connection, session, credentials, reveal)
      if (E.isLeft(token)) {
        const { reason, passing } = token.left
        // An outage does not count against credentials that have worked. New ones must leave AUTHORIZING either way.
        if (!passing || connection.status === 'AUTHORIZING') await fail(connection, session, reason)
        return E.left(passing ?? tokenRefused(connection, reason))
      }
      session.token = token.right
      session.acceptedMs = clock.nowMs()
      await confirm(connection)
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

  /** Notes a success. If the request left before a refusal was recorded, it does not authorize the connection again. */
  const accepted = (asSent: Connection): Promise<void> | undefined => {
    const session = sessions.get(asSent.arn)
    if (session?.credentialsVersion === asSent.credentialsVersion) session.acceptedMs = clock.nowMs()
    return asSent.status === 'AUTHORIZED' ? undefined : confirm(asSent)
  }

  /** A refused token is replaced. Any other refused credentials deauthorize the connection. */
  const refused = async (asSent: Connection, access: Access, reason: string): Promise<void> => {
    const current = projections.connections.byArn(asSent.arn)
    if (current === undefined || !stillUses(current, asSent)) return
    const session = sessionOf(current)
    if (access.token === undefined) return fail(asSent, session, reason)
    // Every request in flight with the token is refused, and only the first calls for a new one.
    refusedTokens.add(access.token)
    if (session.token !== access.token) return
    session.token = session.ready = undefined
    await open(current)
  }

  return {
    open,

    /** Returns the access if it can be used without waiting. It is the same object for as long as it is valid. */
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
        if (opened && E.isRight(opened)) await confirm(connection)
      }
    },

    /** Acts on a destination's answer. `asSent` is the connection as it was when the request left. */
    answered(
      asSent: Connection,
      access: Access,
      destinationName: string,
      { status, failure }: AttemptResult,
    ): Promise<void> | undefined {
      if (!failure) return accepted(asSent)
      if (!refusesCredentials(status)) return undefined
      return refused(
        asSent,
        access,
        `Destination '${destinationName}' refused the credentials with HTTP status ${status}.`,
      )
    },

    /** Drops the secrets and token of a connection that can no longer use them. */
    forget(arn: string): void {
      sessions.delete(arn)
    },
  }
}
