import { useEffect, useState } from 'preact/hooks'

const SHOWN_MS = 2000

interface CopyProps {
  readonly label: string
  readonly text: () => string
  readonly isDisabled?: boolean
}

/** A copy button. It is hidden over plain HTTP beyond loopback, where the browser offers no clipboard. */
export const Copy = ({ label, text, isDisabled }: CopyProps) => {
  const [outcome, setOutcome] = useState<string>()
  useEffect(() => {
    const timer = outcome ? setTimeout(() => setOutcome(undefined), SHOWN_MS) : undefined
    return () => clearTimeout(timer)
  }, [outcome])
  const copy = () =>
    void navigator.clipboard.writeText(text()).then(
      () => setOutcome('Copied'),
      () => setOutcome('The browser refused'),
    )
  return (
    isSecureContext && (
      <button type="button" disabled={isDisabled} onClick={copy} aria-live="polite">
        {outcome ?? label}
      </button>
    )
  )
}
