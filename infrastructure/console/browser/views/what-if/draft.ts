// Converts between an editor's fields, the URL and a request. editors.ts has the editor of each kind.
import type { Shown } from '../../../../../projections/queries/history/show.js'
import type { UrlParams } from '../../route.js'

/** The text of each field, by the name that it has in the URL. An empty text means that the setting is absent. */
export type Draft<Name extends string = string> = Readonly<Record<Name, string>>

export interface EditorField<Name extends string = string> {
  readonly label: string
  readonly placeholder?: string
  readonly isOneLine?: true
  /** With these, the field is a menu. */
  readonly options?: readonly (readonly [value: string, words: string])[]
  /** A field that is not shown is no part of the request. */
  isShown?(this: void, draft: Draft<Name>): boolean
}

export interface Editor<Name extends string = string> {
  /** What the page asks for until something is tried. */
  readonly invitation: string
  readonly fields: Readonly<Record<Name, EditorField<Name>>>
  draftOf(resource: Shown['resource']): Draft<Name>
  /** `differs` says whether any of those fields is not as it is stored. */
  requestOf(draft: Draft<Name>, stored: Shown, differs: (...names: Name[]) => boolean): Record<string, unknown>
}

/** A URL has no empty values, so a field that was emptied is a space there. */
export const queryOf = ({ fields }: Editor, edits: Draft): UrlParams =>
  Object.fromEntries(
    Object.keys(fields).map((name) => [name, edits[name] === undefined ? '' : edits[name].trim() || ' ']),
  )

/** Returns the fields that were edited, even to the value that was stored then. The others follow what is stored. */
export const editsIn = ({ fields }: Editor, query: UrlParams): Draft =>
  Object.fromEntries(Object.keys(fields).flatMap((name) => (query[name] ? [[name, query[name].trim()]] : [])))

export const isSame = (one: string | undefined, other: string | undefined): boolean => one?.trim() === other?.trim()

/** Returns the whole request, ready to send, or `undefined` if the edits change nothing. */
export const requestOf = (editor: Editor, edits: Draft, stored: Shown): Record<string, unknown> | undefined => {
  const current = editor.draftOf(stored.resource)
  const draft = { ...current, ...edits }
  const asShown = (values: Draft, name: string) =>
    (editor.fields[name]?.isShown?.(values) ?? true) ? values[name] : ''
  const differs = (...names: string[]) => names.some((name) => !isSame(asShown(draft, name), asShown(current, name)))
  return differs(...Object.keys(editor.fields)) ? editor.requestOf(draft, stored, differs) : undefined
}
