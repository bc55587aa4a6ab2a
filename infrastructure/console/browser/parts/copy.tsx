import { useEffect, useState } from 'preact/hooks'

const SHOWN_MS = 2000

interface CopyProps {
  readonly label: string
  readonly text: () => string
  readonly isDisabled?: boolean
}

/** A page served over plain HTTP has no clipboard unless it is on loopback. What would be copied can be selected. */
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
