// What a domain event holds in place of contents that have been erased.

/** Replaces a text, such as a target's answer. */
export const ERASED = '[erased]'

/** Users' bytes. An erased payload is empty, and has the hash and the size of what it held. */
export type Payload = Uint8Array & { readonly erased?: { readonly hash: string; readonly size: number } }

export const erasedPayload = (hash: string, size: number): Payload =>
  Object.assign(new Uint8Array(), { erased: { hash, size } })

export const isErased = (payload: Payload | undefined): boolean => payload?.erased !== undefined

/** Returns the size that a payload was written with, so that counts of bytes are the same after an erasure. */
export const sizeOf = (payload: Payload): number => payload.erased?.size ?? payload.length
