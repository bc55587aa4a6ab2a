import type { Grammar } from './common.js'

export const addVerify = (_: Grammar): void => undefined
