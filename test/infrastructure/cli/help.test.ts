import { expect, test } from 'vitest'
import { NOTES } from '../../../infrastructure/cli/options/notes.js'
import { createProgram } from '../../../infrastructure/cli/program.js'

test.each(Object.entries(NOTES))('the help of %s ends with its notes', (name, notes) => {
  let help = ''
  const command = createProgram().commands.find((each) => each.name() === name)
  command?.configureOutput({ writeOut: (text) => (help += text) }).outputHelp()
  expect(help).toMatch(/^Usage/)
  expect(help.slice(-notes.length - 1)).toBe(`${notes}\n`)
})
