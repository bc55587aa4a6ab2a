import type { Grammar } from './common.js'

export const addWhatIf = (_: Grammar): void => undefined
