import { expect, test } from 'vitest'
import { validateAddress } from '../../../../domain/targets/http/address-guard.js'

test.each(['93.184.216.34', '2606:2800:220:1::1', '::ffff:93.184.216.34', '64:ff9b::5db8:d822'])(
  '%s is public',
  (address) => expect(validateAddress(address, false)).toBeUndefined(),
)

test.each([
  ...['127.0.0.1', '0.0.0.0', '10.1.2.3', '172.16.0.1', '192.168.1.1', '100.64.0.1', '198.18.0.1'],
  ...['fec0::1', '64:ff9b:1::a00:1', '2001::1', '240.0.0.1', '0.1.2.3'],
  ...['::1', '::', 'fd12::1', '::ffff:127.0.0.1', '::ffff:a00:1', '::a00:1', '64:ff9b::7f00:1', '2002:c0a8:101::'],
])('%s needs the operator to allow it', (address) => {
  expect(validateAddress(address, false)).toContain('--allow-local-targets')
  expect(validateAddress(address, true)).toBeUndefined()
})

test.each([
  ...['169.254.169.254', '::ffff:169.254.169.254', '64:ff9b::a9fe:a9fe', 'fe80::1', 'fe80::1%eth0'],
  ...['168.63.129.16', '::ffff:168.63.129.16', 'fd00:ec2::23', 'fd20:ce::254', '192.0.0.192'],
  ...['fd00:0ec2:0::254', '100.100.100.200', '224.0.0.1', '255.255.255.255', 'not-an-address'],
])('%s is never allowed', (address) => {
  expect(validateAddress(address, true)).toContain(address)
})
