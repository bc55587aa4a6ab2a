// Headers, query parameters and body parameters, each known both as it is sent and as it is recorded.
import { MASK } from './mask.js'

export interface Field {
  readonly key: string
  readonly value: string
  /** What a record of the request says in place of the value. */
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

/** Gives the secret that a reference stands for. */
export type Reveal = (secretRef: string) => string

type Part = 'headers' | 'query' | 'body'

export type Fields = Readonly<Record<Part, readonly Field[]>>

/** A field as a connection stores it, with a reference in place of a secret value. */
type StoredField = Pick<Field, 'key' | 'isEncodedPair'> & { readonly value?: string; readonly secretRef?: string }
type StoredFields = Readonly<Partial<Record<Part, readonly StoredField[]>>>

export const revealed = ({ headers = [], query = [], body = [] }: StoredFields = {}, reveal: Reveal): Fields => {
  const field = ({ key, value = '', secretRef, isEncodedPair }: StoredField): Field => {
    if (secretRef === undefined) return plain(key, value)
    return { ...hidden(key, reveal(secretRef)), ...(isEncodedPair && { isEncodedPair }) }
  }
  return { headers: headers.map(field), query: query.map(field), body: body.map(field) }
}

/** Both lists, less the weaker one's fields whose keys the stronger one has. */
export const overridden = (weaker: readonly Field[], stronger: readonly Field[]): Field[] => [
  ...weaker.filter(({ key }) => !stronger.some((field) => field.key === key)),
  ...stronger,
]

export const plainFields = (given: Readonly<Record<string, string>> = {}): Field[] =>
  Object.entries(given).map(([key, value]) => plain(key, value))
