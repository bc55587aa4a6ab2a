// The plain rate, against which most other rates are judged. A sitting measures it once.
import { openShop } from '../rig/shop.js'

export const EVENTS = 30_000

/** `check` is given the shop once the timing is over. */
export const shopTrial =
  (sitting, options, count = EVENTS) =>
  async () => {
    const shop = await openShop(sitting, options)
    const figures = await shop.warmed(sitting.sized(count), options)
    await options?.check?.(shop)
    return figures
  }

export const plainRate = async (sitting) => {
  sitting.plain ??= (await sitting.alternate([shopTrial(sitting)]))[0]
  return { name: 'plain', figure: sitting.plain.rate }
}
