// What a scenario yields.

/** With a `base`, the limit is a multiple of its figure. A base with no figure leaves the target unjudged. */
export const atLeast = (limit, base) => ({ bound: 'at least', limit, base })
export const atMost = (limit, base) => ({ bound: 'at most', limit, base })

/** Shows the ratio, and sets no target. */
export const beside = (base) => ({ base })

/** A target for a size that this run may not have reached. */
export const onlyIf = (isFullSize, target) => ({ ...target, isUndersized: !isFullSize })

const verdictOf = (value, { bound, limit, isUndersized }) => {
  if (bound === undefined) return undefined
  if (isUndersized || Number.isNaN(value)) return 'not judged'
  return (bound === 'at least' ? value >= limit : value <= limit) ? 'met' : 'short'
}

export const row = (work, figure, unit, target = {}) => {
  const { bound, limit, base } = target
  const ratio = base && figure / base.figure
  return { work, figure, unit, ratio, of: base?.name, bound, limit, verdict: verdictOf(ratio ?? figure, target) }
}

export const rateRow = (work, { rate, cpuUs }, target, unit = 'events/s') => ({
  ...row(work, rate, unit, target),
  cpuUs,
})

export const skipped = (work, reason) => ({ work, skipped: reason })

export const counted = (count) => count.toLocaleString('en')
