// What the browser and a server with TLS and access keys must agree on.
import { generate } from 'selfsigned'
import { clientConfig } from '../../support/test-bus.js'

export const CONSOLE_KEY_ID = 'ledgerbus-console'
export const SECRET = clientConfig('').credentials.secretAccessKey

export const certificate = generate([{ name: 'commonName', value: 'ledgerbus console test' }], {
  keyType: 'ec',
  algorithm: 'sha256',
  extensions: [{ name: 'subjectAltName', altNames: [{ type: 7, ip: '127.0.0.1' }] }],
})
