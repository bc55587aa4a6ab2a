/** The machine's monotonic clock, which every process shares. */
export const nowMs = () => Number(process.hrtime.bigint() / 1000n) / 1000

export const quantile = (numbers, share) =>
  Float64Array.from(numbers).sort()[Math.min(numbers.length - 1, Math.floor(numbers.length * share))]

export const median = (numbers) => quantile(numbers, 0.5)

export const timeMs = async (work) => {
  const startMs = nowMs()
  await work()
  return nowMs() - startMs
}

export const perSecond = async (count, work) => (1000 * count) / (await timeMs(work))

export const medianMs = async (count, work) => {
  const times = []
  for (let index = 0; index < count; index++) times.push(await timeMs(() => work(index)))
  return median(times)
}
