import type { Home } from '../../../domain/api/arn.js'
import { createTurns } from '../../runtime/turns.js'

/**
 * Creates that share a client token may write to different streams, where no expected revision would catch them.
 * They take turns, so that each sees what the one before it made.
 */
export const createTokenTurns = () => {
  const inTurn = createTurns()
  return <A>({ account, region }: Home, token: string | undefined, create: () => Promise<A>): Promise<A> =>
    token === undefined ? create() : inTurn(`${account}:${region}:${token}`, create)
}
