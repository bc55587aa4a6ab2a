import { render } from 'preact'
import { useState } from 'preact/hooks'
import { followShortcut } from './keyboard.js'
import { SilentServerBanner } from './parts/notices.js'
import { restoreScrollOnNavigation } from './scroll-restoration.js'
import { MODE } from './server/session.js'
import { Shell } from './shell.js'
import { SignIn } from './views/sign-in.js'

const Console = () => {
  const [keyId, setKeyId] = useState<string>()
  return (
    <>
      <SilentServerBanner />
      {MODE === 'sign-in' && keyId === undefined ? <SignIn onSignedIn={setKeyId} /> : <Shell keyId={keyId} />}
    </>
  )
}

addEventListener('keydown', followShortcut)
restoreScrollOnNavigation()
render(<Console />, document.body)
