// This file imports only a type, because the console's browser code uses it.
import type { QueryName } from './registry.js'

/** `whatIf` is at `/api/what-if`. */
export const pathOf = (name: QueryName): string =>
  `/api/${name.replace(/[A-Z]/g, (capital) => `-${capital.toLowerCase()}`)}`
