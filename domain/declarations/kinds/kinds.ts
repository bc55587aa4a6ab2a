// The table of the kinds of resource that can be declared. Reading, planning and applying know no kind but through it.
import type { SetUpKind } from '../../templates/set-up.js'
import { archives, busPolicies, classicBuses, rules } from './classic.js'
import { buses, eventSources, resourcePolicies, subscribers } from './custom-bus.js'
import type { KindDefinition } from './definition.js'
import { apiDestinations, connections } from './http.js'
import { pipes } from './pipes.js'

export type Kind = SetUpKind

/** Each kind can refer by name only to those before it. */
const DEFINITIONS = {
  classicBuses,
  buses,
  busPolicies,
  resourcePolicies,
  connections,
  apiDestinations,
  eventSources,
  archives,
  rules,
  subscribers,
  pipes,
} satisfies Record<Kind, unknown>

export const KINDS = Object.keys(DEFINITIONS) as Kind[]

/** Returns a kind's row with its types erased. Its functions must be given only what its own `request` has decoded. */
export const definitionOf = (kind: Kind): KindDefinition => DEFINITIONS[kind] as unknown as KindDefinition
