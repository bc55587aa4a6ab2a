import { hash } from 'node:crypto'
import { uniformFloat64 } from 'pure-rand/distribution/uniformFloat64'
import { xoroshiro128plusFromState } from 'pure-rand/generator/xoroshiro128plus'
import { SALT_LENGTH, type Random } from '../../support/random.js'

/** Creates a seeded `Random`. Each `purpose` has its own sequence, so drawing more for one does not shift another. */
export const createSeededRandom = (seed: number, purpose: string): Random => {
  // Hashed, because the generator's first numbers from neighbouring seeds are alike.
  const state = hash('sha256', `${purpose}/${seed}`, 'buffer')
  const generator = xoroshiro128plusFromState([0, 4, 8, 12].map((offset) => state.readInt32BE(offset)))
  const hex = () => (generator.next() >>> 0).toString(16).padStart(8, '0')
  let salts = 0
  return {
    salt: () => hash('sha256', `${purpose}/${seed}/${salts++}`, 'base64url').slice(0, SALT_LENGTH),
    fraction: () => uniformFloat64(generator),
    uuid() {
      const digits = hex() + hex() + hex() + hex()
      return `${digits.slice(0, 8)}-${digits.slice(8, 12)}-4${digits.slice(13, 16)}-8${digits.slice(17, 20)}-${digits.slice(20)}`
    },
  }
}
