/**
 * The port that stores secrets, outside the ledger so that they can be erased. A reference is made of letters, digits
 * and hyphens, and is written once: a changed secret gets a new one.
 */
export interface SecretStore {
  /** Takes secrets by reference, and resolves once they are synced. */
  put(secrets: ReadonlyMap<string, string>): Promise<void>
  /** Resolves with `undefined` if there is no such secret. Rejects if there is one that cannot be read. */
  get(ref: string): Promise<string | undefined>
  /** Ignores references that it does not hold. */
  erase(refs: readonly string[]): Promise<void>
  refs(): Promise<string[]>
  close(): Promise<void>
}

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
