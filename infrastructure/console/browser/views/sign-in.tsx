import type { TargetedEvent } from 'preact'
import { useState } from 'preact/hooks'
import { valuesIn } from '../parts/fields.js'
import { Heading } from '../parts/layout.js'
import { Failure } from '../parts/notices.js'
import { signInWith } from '../server/session.js'

export const SignIn = ({ onSignedIn }: { onSignedIn: (keyId: string) => void }) => {
  const [error, setError] = useState<Error>()
  const signIn = (event: TargetedEvent<HTMLFormElement>) => {
    event.preventDefault()
    const { id = '', secret = '' } = valuesIn(event.currentTarget)
    signInWith({ accessKeyId: id.trim(), secretAccessKey: secret }).then(() => onSignedIn(id.trim()), setError)
  }
  return (
    <main class="sign-in">
      <form class="card stack padded" onSubmit={signIn}>
        <Heading above="ledgerbus" title="Sign in" />
        <label class="field">
          <span>Access key id</span>
          <input name="id" autocomplete="username" spellcheck={false} required autofocus />
        </label>
        <label class="field">
          <span>Secret</span>
          <input name="secret" type="password" autocomplete="current-password" required />
        </label>
        {error && <Failure error={error} />}
        <button class="primary">Sign in</button>
        <p class="muted">The secret signs requests in this tab. It is not sent or stored, so a reload asks again.</p>
      </form>
    </main>
  )
}
