/** A copy for each value inside, with that value alone given another type. */
export const damaged = (value) => {
  if (typeof value !== 'object') return [typeof value === 'string' ? 0 : 'text']
  return Object.entries(value).flatMap(([key, inner]) =>
    damaged(inner).map((each) => Object.assign(structuredClone(value), { [key]: each })),
  )
}
