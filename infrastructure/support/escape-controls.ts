/** Matches characters that a terminal would obey, that reorder the text around them, or that are invisible. */
const UNSEEN = /[\p{Cc}\p{Cs}\p{Default_Ignorable_Code_Point}\u2028\u2029]/gu

/** Emoji are built with some of those characters, and there they change what is drawn. */
const PART_OF_EMOJI = new RegExp(
  [
    String.raw`(?<=\p{Extended_Pictographic})[\uFE0E\uFE0F]`,
    String.raw`(?<=[#*\d])\uFE0F(?=\u20E3)`,
    String.raw`(?<=\p{Extended_Pictographic}[\uFE0F\p{Emoji_Modifier}]?)\u200D(?=\p{Extended_Pictographic})`,
    String.raw`(?<=\u{1F3F4}[\u{E0061}-\u{E007A}]{0,5})[\u{E0061}-\u{E007A}\u{E007F}]`,
  ].join('|'),
  'uy',
)

const SHORT_ESCAPES: Readonly<Record<string, string>> = { '\n': '\\n', '\r': '\\r', '\t': '\\t' }

const escaped = (character: string): string =>
  SHORT_ESCAPES[character] ??
  character.replace(/./gs, (codeUnit) => `\\u${codeUnit.charCodeAt(0).toString(16).padStart(4, '0')}`)

/** Makes a line safe to print by escaping control characters. The escapes are JSON's, so JSON keeps its meaning. */
export const escapeControls = (line: string): string =>
  line.replace(UNSEEN, (found, index: number) => {
    PART_OF_EMOJI.lastIndex = index
    return PART_OF_EMOJI.test(line) ? found : escaped(found)
  })
