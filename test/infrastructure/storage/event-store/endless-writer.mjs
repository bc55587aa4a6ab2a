// Appends pairs of records to the ledger in a folder, and prints each acknowledged revision, until it is killed.
import { register } from 'node:module'

register('./typescript-hooks.mjs', import.meta.url)
const { openSqliteStore } = await import('../../../../infrastructure/storage/event-store/sqlite/sqlite-store.ts')

const ledger = openSqliteStore(process.argv[2])
const record = { type: 'Noted', body: '{}', hash: '', payloads: [Buffer.alloc(20_000)] }
for (let revision = 1; ; revision += 2) {
  await ledger.append('a', revision - 2, [record, record])
  console.log(revision)
}
