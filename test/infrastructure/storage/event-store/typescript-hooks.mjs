// Lets a child process import the source as it stands, with no build.
import { readFileSync } from 'node:fs'
import { createRequire } from 'node:module'

const ts = createRequire(import.meta.url)('typescript')

export const resolve = (specifier, context, next) =>
  next(context.parentURL?.endsWith('.ts') ? specifier.replace(/^(\..*)\.js$/, '$1.ts') : specifier, context)

export const load = (url, context, next) => {
  if (!url.endsWith('.ts')) return next(url, context)
  const source = ts.transpile(readFileSync(new URL(url), 'utf8'), { module: 'esnext', target: 'es2023' })
  return { format: 'module', source, shortCircuit: true }
}
