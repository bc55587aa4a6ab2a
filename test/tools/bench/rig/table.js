const shown = (number) => number.toLocaleString('en', { maximumSignificantDigits: 3 })

const ifKnown = (number, suffix) => (Number.isFinite(number) ? shown(number) + suffix : '')

const columns = (scenario, work, figure, unit, cpu, ratio, target, verdict) =>
  [scenario.padEnd(12), work.padEnd(58), figure.padStart(9), unit.padEnd(12), cpu.padStart(9)]
    .concat(` ${ratio}`.padEnd(26), target.padEnd(16), verdict)
    .join(' ')
    .trimEnd()

export const HEADING = columns('Scenario', 'Work', 'Figure', '', 'CPU each', 'Ratio', 'Target', '')

export const lineOf = (scenario, { work, skipped, figure, unit, cpuUs, ratio, of, bound, limit, verdict = '' }) => {
  if (skipped) return `${scenario.padEnd(12)} ${work} was skipped: ${skipped}`
  const target = bound ? `${bound} ${shown(limit)}${of ? '×' : ''}` : ''
  const comparison = of ? ifKnown(ratio, `× ${of}`) || `no ${of}` : ''
  return columns(scenario, work, ifKnown(figure, ''), unit, ifKnown(cpuUs, ' µs'), comparison, target, verdict)
}
