import { createMemoryStore } from '../../../../infrastructure/storage/event-store/memory-store.js'
import { describeLedgerContract } from './contract.js'

describeLedgerContract('memory ledger', createMemoryStore)
