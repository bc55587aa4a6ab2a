// What the comparison of set-ups is asked. Sources are read where the command runs, so it gets no file and no secret.
import type * as t from 'io-ts'
import { anyStructure, flag, integer, list, oneOf, structure, text, type Shape } from '../../../../domain/aws/shape.js'
import { SET_UP_KINDS } from '../../../../domain/templates/set-up.js'
import { count, moment } from '../../context/request-fields.js'
import { EXAMPLES_MAX } from '../examples.js'

const many = <A>(item: Shape<A>) => list(item, { max: 10_000 })

const Home = structure({ account: text(), region: text() })
const Origin = structure({ file: text(), line: integer(), stack: text(), logicalId: text() })

/** A secret is replaced by a stand-in too. Equal secrets get equal ones, so a change of a secret still shows. */
const StandIn = structure({ path: text(), reason: oneOf('generated-name', 'unknown', 'secret'), key: text() })
export type StandIn = t.TypeOf<typeof StandIn>

const Resource = structure(
  {
    kind: oneOf(...SET_UP_KINDS),
    home: Home,
    key: text(),
    name: text(),
    arn: text(),
    origin: Origin,
    members: anyStructure,
    standIns: many(StandIn),
  },
  { isImplied: flag },
)
export type ComparedResource = t.TypeOf<typeof Resource>

const Notice = structure(
  { file: text(), message: text(), remedy: text() },
  { line: integer(), stack: text(), logicalId: text() },
)

export const ComparedSetUp = structure(
  {
    stacks: many(structure({ name: text(), home: Home, file: text(), source: text() }, { parent: text() })),
    resources: many(Resource),
    skipped: many(Notice),
    /** Only the warnings that say that resources may be missing. */
    warnings: many(Notice),
  },
  /** What `describe-stack-resources` listed, if it was among the sources. */
  { physicalIds: many(text()) },
)
export type ComparedSetUp = t.TypeOf<typeof ComparedSetUp>

export const WhatIfSetUpRequest = structure(
  { setUp: ComparedSetUp },
  {
    /** Without it, the baseline is the ledger's own or imported configuration. */
    against: ComparedSetUp,
    since: moment,
    until: moment,
    examples: count(EXAMPLES_MAX),
  },
)
export type WhatIfSetUpRequest = t.TypeOf<typeof WhatIfSetUpRequest>
