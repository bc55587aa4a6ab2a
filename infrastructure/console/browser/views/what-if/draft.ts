// Converts between the editor's fields, the URL and an UpdateSubscriber request.
import type { FilterScope } from '../../../../../domain/pattern/subject.js'
import type { Blocks } from '../../../../../domain/aggregates/subscriber/requests.js'
import type { UrlParams } from '../../route.js'

export const SCOPES = ['DATA', 'METADATA', 'SYSTEM_METADATA'] as const satisfies readonly FilterScope[]

export type Draft = Readonly<Record<FilterScope | 'type' | 'expression', string>>

export const draftOf = ({ FilterConfiguration, Transformer }: Blocks): Draft => {
  const patternOf = (scope: FilterScope) =>
    FilterConfiguration?.Filters?.find(({ Scope }) => Scope === scope)?.Pattern ?? ''
  return {
    DATA: patternOf('DATA'),
    METADATA: patternOf('METADATA'),
    SYSTEM_METADATA: patternOf('SYSTEM_METADATA'),
    type: Transformer?.Type ?? 'RAW',
    expression: Transformer?.JsonataConfiguration?.Expression ?? '',
  }
}

const FIELDS = [...SCOPES, 'type', 'expression'] as const

/** The fields that were edited, even to the value that was stored then. The others follow what is stored. */
export type Edits = Partial<Draft>

/** A URL has no empty values, so a field that was emptied is a space there. */
export const queryOf = (edits: Edits): UrlParams =>
  Object.fromEntries(FIELDS.map((field) => [field, edits[field] === undefined ? '' : edits[field].trim() || ' ']))

export const editsIn = (query: UrlParams): Edits =>
  Object.fromEntries(FIELDS.flatMap((field) => (query[field] ? [[field, query[field].trim()]] : [])))

export const isSame = (one: string | undefined, other: string | undefined): boolean => one?.trim() === other?.trim()

/** Builds the update. A block is replaced whole, so it has every filter or none, and omits unedited blocks. */
export const updateOf = (draft: Draft, current: Draft): Record<string, unknown> => {
  const differs = (...fields: (keyof Draft)[]) => fields.some((field) => !isSame(draft[field], current[field]))
  const Filters = SCOPES.filter((scope) => draft[scope]).map((Scope) => ({ Scope, Pattern: draft[Scope] }))
  const isJsonata = draft.type === 'JSONATA'
  return {
    ...(differs(...SCOPES) && { FilterConfiguration: Filters.length > 0 ? { Filters } : {} }),
    ...(differs('type', isJsonata ? 'expression' : 'type') && {
      Transformer: { Type: draft.type, ...(isJsonata && { JsonataConfiguration: { Expression: draft.expression } }) },
    }),
  }
}
