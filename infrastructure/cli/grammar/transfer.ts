import type { Grammar } from './common.js'

export const addTransfer = (_: Grammar): void => undefined
