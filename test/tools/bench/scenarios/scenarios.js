// A scenario takes the sitting, and yields rows. It throws if the work did not really happen.
import { backlog } from './backlog.js'
import { close } from './close.js'
import { commands } from './commands.js'
import { nodes, postgres, slowSync, slowTarget } from './conditions.js'
import { buses, subscribers } from './crowds.js'
import { fifo, jsonata, sigV4 } from './features.js'
import { ledger } from './ledger.js'
import { matching } from './matching.js'
import { pipes } from './pipes.js'
import { publish } from './publish.js'
import { delivery, fanOut, latency } from './races.js'
import { rules } from './rules.js'
import { shapes } from './shapes.js'
import { templates } from './templates.js'
import { testing } from './testing.js'
import { updates } from './updates.js'
import { webhooks } from './webhooks.js'
import { whatIf } from './what-if.js'

export const SCENARIOS = {
  delivery,
  fifo,
  sigv4: sigV4,
  jsonata,
  rules,
  pipes,
  subscribers,
  shapes,
  'fan-out': fanOut,
  close,
  latency,
  publish,
  'slow-sync': slowSync,
  'slow-target': slowTarget,
  postgres,
  nodes,
  webhooks,
  buses,
  matching,
  updates,
  ledger,
  backlog,
  commands,
  testing,
  templates,
  'what-if': whatIf,
}
