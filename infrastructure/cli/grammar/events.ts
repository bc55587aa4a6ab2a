import type { Grammar } from './common.js'

export const addEvents = (_: Grammar): void => undefined
