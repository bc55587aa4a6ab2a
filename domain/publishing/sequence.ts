// A bus event's sequence number is its address: the revision of the record that holds it, then its place there.

export const ENTRIES_MAX = 100

export const sequenceAt = (revision: number, index = 0): number => revision * ENTRIES_MAX + index

export const revisionOf = (sequence: number): number => Math.floor(sequence / ENTRIES_MAX)

export const indexOf = (sequence: number): number => sequence % ENTRIES_MAX

/** Writes a sequence number as AWS does, with 20 digits, so that text order is numeric order. */
export const formatSequence = (sequence: number): string => `1${String(sequence).padStart(19, '0')}`

export const parseSequence = (formatted: string): number => Number(formatted.slice(1))
