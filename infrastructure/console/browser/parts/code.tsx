// Shows untrusted text, such as payloads. However large the text is, the page renders only as much as the user asks
// for.
import { createContext, type ComponentChildren } from 'preact'
import { useContext, useMemo, useState } from 'preact/hooks'
import { excerptOf, startOf } from '../../../../domain/support/excerpt.js'
import type { ShownPayload } from '../../../../projections/queries/context/payload.js'
import { escapeControls } from '../../../support/escape-controls.js'
import { counted, escapeLines } from '../words.js'
import { jsonLines, type JsonLine, type Mark } from './json-lines.js'

const LINES_AT_FIRST = 40
/** If the first mark is far down, only this many lines lead the text, so that the mark stays beside its pattern. */
const LINES_BEFORE_A_FAR_MARK = 4
const LINES_AT_ONCE = 1000
const CHARACTERS_AT_FIRST = 600
const CHARACTERS_AT_ONCE = 20_000
/** Marked lines are shown wherever they are, with their neighbours. */
const MARKED_MAX = 100
const PREVIEW_LENGTH = 240

/** Whether the user chose "Show all". The parts of one payload share it, since each may be truncated. */
const Showing = createContext<{ readonly isAll: boolean; readonly showAll?: () => void }>({ isAll: false })

const Box = ({ children }: { children: ComponentChildren }) => {
  const [isAll, setIsAll] = useState(false)
  const showing = useMemo(() => ({ isAll, showAll: () => setIsAll(true) }), [isAll])
  return (
    <div class="code">
      <Showing.Provider value={showing}>{children}</Showing.Provider>
    </div>
  )
}

const More = ({ hidden, noun, onClick }: { hidden: number; noun: string; onClick: () => void }) => {
  const { showAll } = useContext(Showing)
  return (
    <>
      <button type="button" class="more" onClick={onClick}>
        … {counted(hidden, `more ${noun}`)}
      </button>{' '}
      {showAll && (
        <button type="button" class="more" onClick={showAll}>
          Show all
        </button>
      )}
    </>
  )
}

/** Shows text, with escapes for control characters and for those that reorder text or cannot be seen. */
export const Text = ({ text }: { text: string }) => {
  const [length, setLength] = useState(CHARACTERS_AT_FIRST)
  const shown = useContext(Showing).isAll ? text : startOf(text, length)
  return (
    <>
      {escapeLines(shown)}
      {text.length > shown.length && (
        <More
          hidden={text.length - shown.length}
          noun="character"
          onClick={() => setLength(length + CHARACTERS_AT_ONCE)}
        />
      )}
    </>
  )
}

const Line = ({ line: { depth, tokens, isMarked } }: { line: JsonLine }) => {
  const Tag = isMarked ? 'mark' : 'div'
  return (
    <Tag class="line" style={{ '--depth': depth }}>
      {tokens.map(({ kind, text }) => (
        <span class={kind}>{text.length > CHARACTERS_AT_FIRST ? <Text text={text} /> : text}</span>
      ))}
    </Tag>
  )
}

const Lines = ({ lines }: { lines: readonly JsonLine[] }) => {
  const marked = lines.flatMap(({ isMarked }, index) => (isMarked ? index : [])).slice(0, MARKED_MAX)
  const [count, setCount] = useState((marked[0] ?? 0) < LINES_AT_FIRST ? LINES_AT_FIRST : LINES_BEFORE_A_FAR_MARK)
  const { isAll } = useContext(Showing)
  const wanted = new Set([
    ...lines.slice(0, isAll ? lines.length : count).keys(),
    ...marked.flatMap((at) => [at - 1, at, at + 1]),
  ])
  const shown = [...wanted].filter((at) => lines[at]).sort((a, b) => a - b)
  return (
    <>
      {shown.map((at, index) => {
        const hidden = (shown[index + 1] ?? lines.length) - at - 1
        return (
          <>
            <Line line={lines[at]!} />
            {hidden > 0 && <More hidden={hidden} noun="line" onClick={() => setCount(count + LINES_AT_ONCE)} />}
          </>
        )
      })}
    </>
  )
}

interface CodeProps {
  /** It is laid out over lines if it is JSON. */
  readonly text: string
  readonly marks?: readonly Mark[]
  /** Extra marked lines, which name the fields that are missing. */
  readonly absent?: readonly string[]
}

export const Code = ({ text, marks, absent = [] }: CodeProps) => {
  const lines = useMemo(() => jsonLines(text, marks), [text, JSON.stringify(marks)])
  return (
    <Box>
      {lines ? <Lines lines={lines} /> : text === '' ? <span class="muted">(empty)</span> : <Text text={text} />}
      {absent.map((words) => (
        <mark class="line absent">{escapeControls(words)}</mark>
      ))}
    </Box>
  )
}

export const Payload = ({ payload, ...marking }: { payload: ShownPayload } & Omit<CodeProps, 'text'>) =>
  'text' in payload ? (
    <Code text={payload.text} {...marking} />
  ) : (
    <Box>
      <div class="muted">Not text. In Base64:</div>
      <Text text={payload.base64} />
    </Box>
  )

/** Shows text on one line, which its table cell truncates. */
export const Preview = ({ text }: { text: string | undefined }) =>
  text === undefined ? (
    <span class="muted">Not text</span>
  ) : (
    <code class="preview">{escapeControls(excerptOf(text, PREVIEW_LENGTH))}</code>
  )
