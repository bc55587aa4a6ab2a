import { addressOf } from '../event-store/postgres/address.js'
import { createSession } from '../event-store/postgres/session.js'
import { checkSharedKey, KEY_CHECK, encryptedStore, type BlobStore } from './encrypted-store.js'
import type { SecretStore } from './secret-store.js'
import { orClose } from '../../support/errors.js'

const TIMEOUT_MS = 2000

/** Opens the secret store in a table beside the ledger at that URL. The ledger must have been opened first. */
export const openPostgresSecretStore = async (url: string, key: Buffer): Promise<SecretStore> => {
  const address = addressOf(url)
  const { query, close } = createSession(address, { timeoutMs: TIMEOUT_MS })
  const run = <Row extends object>(text: string, ...values: unknown[]) => query<Row>({ text, values })

  const blobStore: BlobStore = {
    async put(sealed) {
      const [refs, bytes] = [sealed.map(([ref]) => ref), sealed.map(([, each]) => each)]
      await run('INSERT INTO secrets SELECT * FROM unnest($1::text[], $2::bytea[])', refs, bytes)
    },
    get: async (ref) => (await run<{ sealed: Buffer }>('SELECT sealed FROM secrets WHERE ref = $1', ref))[0]?.sealed,
    erase: async (refs) => void (await run('DELETE FROM secrets WHERE ref = ANY ($1)', refs)),
    refs: async () =>
      (await run<{ ref: string }>('SELECT ref FROM secrets WHERE ref <> $1', KEY_CHECK)).map(({ ref }) => ref),
    nameOf: (ref) => `The secret ${ref} at ${address.shown}`,
    close,
  }

  const createIfAbsent = async (check: Buffer) => {
    await run('INSERT INTO secrets VALUES ($1, $2) ON CONFLICT DO NOTHING', KEY_CHECK, check)
    return (await blobStore.get(KEY_CHECK))!
  }
  await orClose(blobStore, () => checkSharedKey(key, blobStore, `at ${address.shown}`, createIfAbsent))
  return encryptedStore(blobStore, key)
}
