// A field is a header, a query parameter or a body parameter. It has one value to send and one to record.
import { MASK } from './mask.js'

export interface Field {
  readonly key: string
  readonly value: string
  /** The value as it is recorded, with any secret masked. */
  readonly shown: string
  /** The value is a whole `key=value` of a query, which is sent as it is. */
  readonly isEncodedPair?: boolean
}

export const plain = (key: string, value: string): Field => ({ key, value, shown: value })

export const hidden = (key: string, value: string, scheme = ''): Field => ({
  key,
  value: scheme + value,
  shown: scheme + MASK,
})

/** Returns the secret that a reference stands for. */
export type Reveal = (secretRef: string) => string

type Part = 'headers' | 'query' | 'body'

export type Fields = Readonly<Record<Part, readonly Field[]>>

/** A field as a connection stores it, with a reference in place of a secret value. */
type StoredField = Pick<Field, 'key' | 'isEncodedPair'> & { readonly value?: string; readonly secretRef?: string }
type StoredFields = Readonly<Partial<Record<Part, readonly StoredField[]>>>

/** Converts a connection's stored parameters to fields, with their secrets filled in. */
export const revealed = ({ headers = [], query = [], body = [] }: StoredFields = {}, reveal: Reveal): Fields => {
  const field = ({ key, value = '', secretRef, isEncodedPair }: StoredField): Field => {
    if (secretRef === undefined) return plain(key, value)
    return { ...hidden(key, reveal(secretRef)), ...(isEncodedPair && { isEncodedPair }) }
  }
  return { headers: headers.map(field), query: query.map(field), body: body.map(field) }
}

/** Joins two lists of fields. If both have a key, only the stronger list's field is kept. */
export const overridden = (weaker: readonly Field[], stronger: readonly Field[]): Field[] => [
  ...weaker.filter(({ key }) => !stronger.some((field) => field.key === key)),
  ...stronger,
]

export const plainFields = (given: Readonly<Record<string, string>> = {}): Field[] =>
  Object.entries(given).map(([key, value]) => plain(key, value))
