// npm run bench. README.md has the options, and docs/operating.md the method.
import { cpus } from 'node:os'
import { resolve } from 'node:path'
import { fileURLToPath } from 'node:url'
import { Argument, InvalidArgumentError, Option, program } from 'commander'
import { choosePeers, PEER_NAMES } from './peers/peers.js'
import { scoped } from './rig/cleanup.js'
import { createSitting } from './rig/sitting.js'
import { HEADING, lineOf } from './rig/table.js'
import { SCENARIOS } from './scenarios/scenarios.js'

process.env.no_proxy = '*'
process.env.AWS_EC2_METADATA_DISABLED = 'true'
process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED = 'true'

const positive = (text) => {
  if (!(Number(text) > 0)) throw new InvalidArgumentError('It must be a number above 0.')
  return Number(text)
}
const folder = (path) => resolve(path)

program
  .name('npm run bench --')
  .addArgument(new Argument('[scenario...]', 'the default is all').choices(Object.keys(SCENARIOS)))
  .addOption(new Option('--quick', 'a third of the usual size').implies({ scale: 1 / 3 }))
  .addOption(new Option('--large', 'ten times the usual size').implies({ scale: 10 }))
  .option('--scale <factor>', 'any other size', positive, 1)
  .option('--rounds <count>', 'how many runs each compared rate is the median of', positive, 1)
  .addOption(new Option('--peers <name...>', 'the default is all').choices(PEER_NAMES))
  .option('--no-peers', 'time ledgerbus alone')
  .option(
    '--checkout <folder>',
    'time another built checkout',
    folder,
    fileURLToPath(new URL('../../..', import.meta.url)),
  )
  .option('--profile <folder>', "write each server's CPU profile here", folder)
  .option('--json', 'print JSON Lines')
  .parse()

const options = program.opts()
const names = program.args.length > 0 ? program.args : Object.keys(SCENARIOS)
const print = (value, text) => console.log(options.json ? JSON.stringify(value) : text)

const { checkout, scale, rounds } = options
const machine = `${cpus().length} ${process.arch} cores, Node ${process.versions.node}`
print({ checkout, scale, rounds, machine }, `${checkout} at scale ${+scale.toFixed(3)}, on ${machine}\n\n${HEADING}`)

const sitting = createSitting({ ...options, peers: choosePeers(options.peers) })
for (const scenario of names) {
  try {
    await scoped(async () => {
      for await (const row of SCENARIOS[scenario](sitting)) print({ scenario, ...row }, lineOf(scenario, row))
    })
  } catch (error) {
    print({ scenario, failed: error.message }, `${scenario} FAILED: ${error.stack}`)
    process.exitCode = 1
  }
}
