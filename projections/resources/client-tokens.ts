import { parseArn } from '../../domain/aws/arn.js'
import type { AccountRegion } from '../../domain/event-sourcing/streams.js'
import type { CreatedWithToken } from '../../domain/aws/client-token.js'
import type { Table } from '../tables/tables.js'

const keyOf = ({ account, region }: AccountRegion, token: string): string => `${account}:${region}:${token}`

/**
 * Remembers the resource that each client token last created, as it was then, so that a repeated create is idempotent.
 */
export const createClientTokens = <Resource extends CreatedWithToken & { readonly arn: string }>(
  originals: Table<string, Resource>,
) => ({
  remember(created: Resource): void {
    if (created.clientToken) originals.set(keyOf(parseArn(created.arn), created.clientToken.token), created)
  },

  forget({ arn, clientToken }: Resource): void {
    if (clientToken === undefined) return
    const key = keyOf(parseArn(arn), clientToken.token)
    // A token that expired may have made another resource since.
    if (originals.get(key)?.arn === arn) originals.delete(key)
  },

  createdWith: (home: AccountRegion, token: string | undefined): Resource | undefined =>
    token === undefined ? undefined : originals.get(keyOf(home, token)),
})
