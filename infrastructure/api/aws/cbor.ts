// The numbers of RFC 8949. An item's first byte has its major type in the top three bits.

export const [UNSIGNED, NEGATIVE, BYTES, TEXT, LIST, MAP, TAG] = [0, 1, 2, 3, 4, 5, 6]
export const [FALSE, TRUE, NULL, FLOAT64, BREAK] = [0xf4, 0xf5, 0xf6, 0xfb, 0xff]
/** In place of a length: items follow until a break. */
export const INDEFINITE = 31
export const TIMESTAMP_TAG = 1
