import { afterAll, beforeAll, describe } from 'vitest'
import { describeAppending, describeLedgerContract, describeSharedLedgerContract } from './contract.js'
import { Double } from './kurrentdb/double.js'
import { newLedgerAt, open, REAL_URL } from './kurrentdb/servers.js'

const describeContracts = (name: string, serverUrl: () => string) => {
  describeLedgerContract(name, () => open(newLedgerAt(serverUrl())))
  describeSharedLedgerContract(name, () => {
    const url = newLedgerAt(serverUrl())
    return () => open(url)
  })
}

describe.each([true, false])('the double, with batch appends %s', (batchAppend) => {
  const double = new Double({ batchAppend })
  beforeAll(async () => void (await double.start()))
  afterAll(() => double.stop())
  if (batchAppend) describeContracts('KurrentDB', () => double.url)
  else describeAppending('KurrentDB', () => open(newLedgerAt(double.url)))
})

describe.runIf(REAL_URL)('the server at KURRENTDB_URL', () => describeContracts('KurrentDB', () => REAL_URL!))
