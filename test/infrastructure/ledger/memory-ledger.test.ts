import { createMemoryLedger } from '../../../infrastructure/ledger/memory-ledger.js'
import { describeLedgerContract } from './contract.js'

describeLedgerContract('memory ledger', createMemoryLedger)
