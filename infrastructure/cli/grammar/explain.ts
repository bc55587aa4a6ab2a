import type { Grammar } from './common.js'

export const addExplain = (_: Grammar): void => undefined
