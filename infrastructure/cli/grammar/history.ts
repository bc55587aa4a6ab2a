import type { Grammar } from './common.js'

export const addHistory = (_: Grammar): void => undefined
