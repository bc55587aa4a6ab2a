// Target parameters in one form for every type of target, so that two sets can be compared.
import { isMap } from '../../../domain/aws/shape.js'
import { stepTo } from './differences.js'

const leavesOf = (value: unknown, path: string): [path: string, text: string][] => {
  if (typeof value === 'string') return [[path, value]]
  if (Array.isArray(value)) return value.flatMap((item, index) => leavesOf(item, `${path}[${index}]`))
  return Object.entries(isMap(value) ? value : {}).flatMap(([key, member]) =>
    leavesOf(member, path === '' ? key : path + stepTo(key)),
  )
}

/** Each value under its path, such as `SqsParameters.MessageGroupId`. */
export type FlatParameters = ReadonlyMap<string, string>

export const flattened = (parameters: object): FlatParameters => new Map(leavesOf(parameters, ''))
