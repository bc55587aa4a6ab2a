// The plain rate, against which most other rates are judged. A sitting measures it once.
import { openShop } from '../rig/shop.js'

export const EVENTS = 30_000

export const shopTrial =
  (sitting, options, count = EVENTS) =>
  async () =>
    (await openShop(sitting, options)).warmed(sitting.sized(count), options)

export const plainRate = async (sitting) => {
  sitting.plain ??= (await sitting.alternate([shopTrial(sitting)]))[0]
  return { name: 'plain', figure: sitting.plain.rate }
}
