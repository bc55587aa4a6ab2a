import { expect, test } from 'vitest'
import { locate, withoutPasswords } from '../../../infrastructure/storage/location.js'

test.each(['.ledgerbus', 'postgres', 'C:\\ledger', 'a:b', '/var/lib/postgres:1'])('%s is a folder', (folder) =>
  expect(locate(folder)).toEqual({ kind: 'folder', folder }),
)

test.each([
  ['postgres://u:s3cret@h:5432/d?schema=s', 'postgres', 'postgres://u@h:5432/d?schema=s'],
  ['postgresql://h:5432/d?password=s3cret&user=u', 'postgres', 'postgresql://h:5432/d?user=u'],
  ['postgres://u@corp:s3@c:ret@[::1]/d', 'postgres', 'postgres://u@corp@[::1]/d'],
  ['postgres://u@h:5432/d', 'postgres', 'postgres://u@h:5432/d'],
  ['esdb+discover://u:s3cret@a:1,b:2?tls=true', 'kurrentdb', 'esdb+discover://u@a:1,b:2?tls=true'],
])('%s is shown without a password', (url, kind, shown) => expect(locate(url)).toEqual({ kind, url, shown }))

test.each([
  ['', 'is empty'],
  ['mysql://u:s3cret@h/d', 'mysql:// is not supported'],
  ['jdbc:postgresql://h/d?password=s3cret', 'jdbc:postgresql:// is not supported'],
  ['postgres:/u:s3cret@h/d', 'must start with postgres://'],
  ['postgres://u:12/s3cret@h/d', '%2F'],
  ['esdb://u:#s3cret@h', '%23'],
])('%j is refused, and not repeated', (text, cause) => {
  expect(() => locate(text)).toThrow(cause)
  expect(() => locate(text)).not.toThrow('s3cret')
  expect(withoutPasswords(text)).not.toContain('s3cret')
})
