import type { SecretStore } from './secret-store.js'

export const createMemorySecretStore = (): SecretStore => {
  const held = new Map<string, string>()
  return {
    put(secrets) {
      for (const [ref, secret] of secrets) held.set(ref, secret)
      return Promise.resolve()
    },
    get: (ref) => Promise.resolve(held.get(ref)),
    erase(refs) {
      for (const ref of refs) held.delete(ref)
      return Promise.resolve()
    },
    refs: () => Promise.resolve([...held.keys()]),
    close: () => Promise.resolve(),
  }
}
