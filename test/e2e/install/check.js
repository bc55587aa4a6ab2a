// npm run check-install: installs the last commit into empty projects, from a tarball and from a git URL, and uses it.
// It needs the npm registry. With --compile, SQLite is built from source, where otherwise this clone's build is reused.
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { createRequire } from 'node:module'
import { tmpdir } from 'node:os'
import { dirname, join } from 'node:path'
import { pathToFileURL } from 'node:url'
import { runIn, useCommand, useConsole, useLibrary } from './uses.js'

const require = createRequire(import.meta.url)
const { version, devDependencies } = require('../../../package.json')
const ROOT = join(import.meta.dirname, '../../..')
const CLIENT = '@aws-sdk/client-eventbridgev2'
const TOOLS = ['publint@0.3', '@arethetypeswrong/cli@0.18', `typescript@${devDependencies.typescript}`]

const scratch = mkdtempSync(join(tmpdir(), 'ledgerbus-install-'))
process.on('exit', () => rmSync(scratch, { recursive: true, force: true }))

/** Offers the build to better-sqlite3's installer in place of the one that it would download. */
const offerBuiltSqlite = () => {
  const manifest = require.resolve('better-sqlite3/package.json')
  const { platform, arch, versions } = process
  const name = `better-sqlite3-v${require(manifest).version}-node-v${versions.modules}-${platform}-${arch}.tar.gz`
  runIn(dirname(manifest), 'tar', ['-czf', join(scratch, name), 'build/Release/better_sqlite3.node'])
  return { npm_config_better_sqlite3_local_prebuilds: scratch }
}
const sqlite = process.argv.includes('--compile') ? { npm_config_build_from_source: 'true' } : offerBuiltSqlite()

const projectWith = (name, packages) => {
  const project = join(scratch, name)
  mkdirSync(project)
  writeFileSync(join(project, 'package.json'), '{ "private": true }')
  runIn(project, 'npm', ['install', '--engine-strict', '--no-audit', '--no-fund', ...packages], sqlite)
  return project
}

const step = async (what, work) => {
  const result = await work()
  console.log(`ok  ${what}`)
  return result
}

const tools = projectWith('tools', TOOLS)
const tool = (name) => join(tools, 'node_modules/.bin', name)

const tarball = await step('npm pack, in a fresh clone', () => {
  runIn(scratch, 'git', ['clone', ROOT, 'clone'])
  runIn(join(scratch, 'clone'), 'npm', ['pack', '--pack-destination', scratch], sqlite)
  return join(scratch, `ledgerbus-${version}.tgz`)
})
await step('publint', () => runIn(tools, tool('publint'), ['run', '--strict', tarball]))
// There is one build, an ES module, which every Node that it runs on can also require.
await step('are-the-types-wrong', () => runIn(tools, tool('attw'), ['--profile', 'esm-only', tarball]))

for (const [source, address] of Object.entries({ tarball, git: `git+${pathToFileURL(ROOT)}` })) {
  const project = await step(`${source}: installs`, () =>
    projectWith(source, [address, `${CLIENT}@${devDependencies[CLIENT]}`]),
  )
  await step(`${source}: the command`, () => useCommand(project, version))
  await step(`${source}: the console`, () => useConsole(project))
  await step(`${source}: the library and its types, imported and required`, () => useLibrary(project, tool('tsc')))
}
