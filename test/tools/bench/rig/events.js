// Every event starts with its number and the time of its publishing, so that the sink need not parse it.

/** About 1 KB. */
export const order = (seq, t = 0) => ({
  seq,
  t,
  source: `shop.service${seq % 50}`,
  'detail-type': 'OrderPlaced',
  account: '000000000000',
  region: 'us-east-1',
  detail: {
    orderId: `o-${1e7 + seq}`,
    status: ['new', 'paid', 'sent'][seq % 3],
    total: (seq * 37) % 1000,
    currency: 'EUR',
    customer: { id: `c-${seq % 10_000}`, name: 'A. Customer', email: `user${seq % 10_000}@example.com`, tier: 'gold' },
    address: { street: '12 Warehouse Lane', city: 'London', zip: 'N1 9GU', country: 'GB' },
    items: [0, 1, 2, 3].map((line) => ({
      sku: `sku-${(seq + line) % 500}`,
      name: `Item number ${line}`,
      qty: line + 1,
      price: 9.5 + line,
    })),
    note: 'lorem ipsum '.repeat(30),
  },
})

export const EVERY_ORDER = { 'detail-type': ['OrderPlaced'] }

/** An entry of PutRawEvents. */
export const jsonEntry = (event, systemMetadata) => ({
  Data: Buffer.from(JSON.stringify(event)),
  SystemMetadata: { ContentType: 'application/json', ...systemMetadata },
})
