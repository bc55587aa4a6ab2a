import { createMemoryLedger } from '../../../../infrastructure/storage/event-store/memory-store.js'
import { describeLedgerContract } from './contract.js'

describeLedgerContract('memory ledger', createMemoryLedger)
