import { render } from 'preact'
import { useState } from 'preact/hooks'
import { followShortcut } from './keyboard.js'
import { Silence } from './parts/states.js'
import { keepPlaces } from './place.js'
import { MODE } from './server/session.js'
import { Shell } from './shell.js'
import { SignIn } from './views/sign-in.js'

const Console = () => {
  const [keyId, setKeyId] = useState<string>()
  return (
    <>
      <Silence />
      {MODE === 'sign-in' && keyId === undefined ? <SignIn onSignedIn={setKeyId} /> : <Shell keyId={keyId} />}
    </>
  )
}

addEventListener('keydown', followShortcut)
keepPlaces()
render(<Console />, document.body)
