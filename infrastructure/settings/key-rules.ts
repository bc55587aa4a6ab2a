// What the server asks of a signed request. The clients check the same, to say what is wrong in their own words.

export const KEY_ID_PATTERN = '[\\w.@+-]+'
export const KEY_ID_LENGTH_MAX = 128

export const isKeyId = (text: string): boolean =>
  text.length <= KEY_ID_LENGTH_MAX && new RegExp(`^${KEY_ID_PATTERN}$`).test(text)

/** SDKs correct a clock that is four minutes out, so whoever is refused for this can also recover. */
export const SKEW_MINUTES_MAX = 5
