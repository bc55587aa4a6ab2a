#!/usr/bin/env node
import { CommanderError } from 'commander'
import { OperatorError } from '../support/operator-error.js'
import { EXIT, Refused } from './failures.js'
import { createProgram } from './program.js'
import { hideFromProcessList, withoutSecretArguments } from './secret-arguments.js'
import { handleOutputErrors, warn } from './terminal.js'

handleOutputErrors()
hideFromProcessList()

let isJson = false
const program = createProgram().hook('preAction', (_, command) => void (isJson = command.opts().json === true))

try {
  await program.parseAsync()
} catch (error) {
  if (error instanceof CommanderError) process.exitCode = error.exitCode === 0 ? EXIT.success : EXIT.wrongUsage
  else if (error instanceof OperatorError) {
    const message = withoutSecretArguments(error.message)
    const code = 'code' in error ? error.code : undefined
    // A query's refusal is a whole sentence, so only an API error is prefixed with its code.
    const words = error instanceof Refused ? `${error.code}: ${message}` : message
    warn(isJson ? JSON.stringify({ error: { code, message } }) : words)
    process.exitCode = EXIT.failure
  } else {
    // Node would print the error unmasked, and with all of its members.
    warn(withoutSecretArguments(error instanceof Error ? (error.stack ?? error.message) : String(error)))
    process.exit(EXIT.failure)
  }
}
