// What check.js proves by installing, as far as the build alone can show it.
import { readFileSync } from 'node:fs'
import { isBuiltin } from 'node:module'
import { dirname, join } from 'node:path'
import { expect, test } from 'vitest'
import { run } from '../processes.js'

const ROOT = join(import.meta.dirname, '../../..')
const read = (path) => readFileSync(join(ROOT, path), 'utf8')
const manifest = JSON.parse(read('package.json'))
const LIBRARIES = Object.values(manifest.exports).filter((path) => path.endsWith('.js'))

/** Imports, and the files that are started as workers or processes. */
const REFERENCE =
  /(?:\bfrom |\bimport\(|^import |import\.meta\.url\)\()['"]([\w@./:-]+)['"]|new URL\('([\w./-]+\.js)'/gm

/** The packages that are reached from those files, through the files of that kind. */
const packagesFrom = (entries, extension) => {
  const files = new Set(entries.map((path) => join(path)))
  const packages = new Set()
  for (const file of files)
    for (const [, name, started] of read(file.replace(/\.js$/, extension)).matchAll(REFERENCE))
      if (started || name.startsWith('.')) files.add(join(dirname(file), started ?? name))
      else if (!isBuiltin(name)) packages.add(/^(@[^/]+\/)?[^/]+/.exec(name)[0])
  return [...packages].filter((name) => name !== manifest.name).sort()
}

test('the dependencies are exactly the packages that the build loads', () => {
  expect(packagesFrom([...LIBRARIES, manifest.bin.ledgerbus, ...Object.values(manifest.imports)], '.js')).toEqual(
    Object.keys(manifest.dependencies).sort(),
  )
})

test('the public types need nothing that only development installs', () => {
  const packages = packagesFrom(LIBRARIES, '.d.ts')
  expect(packages).toContain('io-ts')
  const isInstalled = (name) => name in manifest.dependencies && !(`@types/${name}` in manifest.devDependencies)
  expect(packages.filter((name) => !isInstalled(name))).toEqual([])
})

test('CommonJS can require each entry point, so none awaits at its top level', async () => {
  const script = Object.keys(manifest.exports).map((path) => `require('${join(manifest.name, path)}')`)
  expect(await run([], { cwd: ROOT, program: ['-e', script.join(';')] })).toMatchObject({ status: 0 })
})

test('the command has a shebang, and the version has a place in the changelog', () => {
  expect(read(manifest.bin.ledgerbus)).toMatch(/^#!\/usr\/bin\/env node\n/)
  expect(read('docs/changelog.md')).toContain(`\n## ${manifest.version}\n`)
})
