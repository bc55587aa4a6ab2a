// Shrunk stories of faults that the simulator found. Each trigger is tried at every crossing near the one that showed the
// fault, so that a story keeps its point when the runtime makes a port call more or fewer.
import { expect, test } from 'vitest'
import { play } from '../../../infrastructure/testing/simulator/run.js'
import { formatStory } from '../../../infrastructure/testing/simulator/format.js'
import { HOUR, numbers, SECOND } from '../../support/scene.js'

const ALONE = { nodes: 1, leaseMs: 5 * SECOND, storeMs: 0, propagationDelayMs: 0, oauth: false }
const PAIR = { ...ALONE, nodes: 2, leaseMs: 4 * HOUR }
const policy = { retries: 3, ageSeconds: 60 }
const subscribe = (node) => ({ do: 'subscribe', who: 'alpha', bus: 'orders', target: 'hook', policy, node })
const publish = (node, bus = 'orders') => ({ do: 'publish', bus, events: [{ kind: 'order' }], node })
const feed = (source, ...groups) => ({
  do: 'feed',
  source,
  events: groups.map((group) => ({ kind: 'order', group })),
  node: 0,
})

test.each([
  [
    'a claim whose append was never answered is settled',
    { ...ALONE, storeMs: 200 },
    (after) => [{ do: 'fail', node: 0, after }, subscribe(0)],
  ],
  [
    'a pipe leaves a passing state whose append was never answered',
    ALONE,
    (after) => [
      { do: 'put-pipe', source: 'inbox', target: 'queue', node: 0 },
      { do: 'fail', node: 0, after },
      { do: 'start-pipe', source: 'inbox', node: 0 },
    ],
  ],
  [
    "a restart counts a pipe's last requests against the target that it has now",
    ALONE,
    () => [
      { do: 'put-pipe', source: 'clicks', target: 'hook', node: 0 },
      { do: 'put-pipe', source: 'clicks', target: 'narrow', node: 0 },
      feed('clicks', 'g1', 'g1'),
      { do: 'restart', node: 0, downMs: 0 },
    ],
  ],
  [
    'a restart counts the requests of a pipe that has had another target since',
    ALONE,
    () => [
      { do: 'put-pipe', source: 'inbox', target: 'narrow', node: 0 },
      feed('inbox', 'g1'),
      { do: 'put-pipe', source: 'inbox', target: 'hook', node: 0 },
      { do: 'put-pipe', source: 'clicks', target: 'narrow', node: 0 },
      { do: 'restart', node: 0, downMs: 0 },
      feed('clicks', 'g1'),
    ],
  ],
  [
    'a checkpoint passes a record that ended under another ParallelizationFactor',
    ALONE,
    () => [
      { do: 'put-pipe', source: 'clicks', target: 'queue', enrichment: 'narrow', inParallel: true, node: 0 },
      feed('clicks', 'g2', 'g2', 'g3', 'g1'),
      { do: 'answer', target: 'queue', answers: [{ afterMs: 3 * SECOND }, 'unreachable'] },
      { do: 'put-pipe', source: 'clicks', target: 'queue', node: 0 },
      { do: 'stop-pipe', source: 'clicks', node: 0 },
    ],
    13001,
  ],
  [
    'a frozen node cannot create a subscriber once its claim is given up',
    PAIR,
    (after) => [{ do: 'freeze', node: 1, after, ms: 8 * HOUR }, subscribe(1)],
  ],
  [
    "a node starts although another's retention cuts what it is reading",
    PAIR,
    (after) => [
      { do: 'crash', node: 0, after: 0, downMs: 30 * HOUR },
      { do: 'wait', ms: 2 * HOUR },
      { do: 'freeze', node: 0, after, ms: 5 * HOUR },
      { do: 'wait', ms: 30 * HOUR },
    ],
  ],
  [
    'what a frozen node appends late breaks no law',
    PAIR,
    (after) => [{ ...publish(1), races: true }, { do: 'freeze', node: 1, after, ms: 8 * HOUR }, publish(1, 'audit')],
  ],
  [
    'a create cannot lapse a claim that it has not fenced',
    PAIR,
    (after) => [
      { ...subscribe(1), races: true },
      { do: 'freeze', node: 1, after, ms: 2 * HOUR },
      { ...subscribe(1), who: 'beta' },
    ],
  ],
  [
    'a node that has yet to read of new credentials does not call the old ones lost',
    { ...PAIR, storeMs: 200 },
    (after) => [
      subscribe(0),
      { ...subscribe(0), who: 'beta', bus: 'audit' },
      { do: 'wait', ms: 5 * SECOND },
      { do: 'freeze', node: 1, after, ms: 20 * SECOND },
      publish(0),
      publish(0, 'audit'),
      { do: 'wait', ms: 5 * SECOND },
      { do: 'rotate', node: 0 },
    ],
  ],
  [
    'a node that wakes reads what it missed before it applies retention',
    { ...PAIR, storeMs: 200 },
    (after) => [
      { ...subscribe(1), bus: 'audit' },
      { do: 'wait', ms: 28 * HOUR },
      { do: 'freeze', node: 1, after, ms: 8 * HOUR },
      { do: 'resume', who: 'alpha', node: 0 },
      { do: 'leap', ms: 400 * 24 * HOUR },
    ],
    103_577,
  ],
  [
    'a leap that is recorded late leaves a cut equal to what it stands for',
    { ...PAIR, nodes: 3, storeMs: 5 },
    (after) => [
      subscribe(2),
      { do: 'freeze', node: 0, after, ms: 8 * HOUR },
      publish(1),
      { do: 'stop', who: 'alpha', node: 2 },
      { do: 'leap', ms: 400 * 24 * HOUR },
      { do: 'wait', ms: 50 * HOUR },
    ],
    40_274,
  ],
  [
    'a claim is settled although its node had lapsed before making it, and died',
    { ...PAIR, nodes: 3, storeMs: 200 },
    (after) => [
      publish(1),
      { do: 'freeze', node: 1, after: 2, ms: 8 * HOUR },
      { ...publish(1), races: true },
      { do: 'crash', node: 1, after: after + 4, downMs: 0 },
      { ...subscribe(1), bus: 'audit' },
      publish(1),
    ],
    143_798,
  ],
  [
    'a cut stays lawful when a late leap claims the time that it counted',
    { ...PAIR, storeMs: 5, oauth: true },
    (after) => [
      subscribe(1),
      { do: 'wait', ms: 28 * HOUR },
      { do: 'freeze', node: 0, after, ms: 264 * 60 * SECOND },
      { do: 'resume', who: 'alpha', node: 1 },
      { do: 'leap', ms: 400 * 24 * HOUR },
    ],
    176_904,
  ],
  [
    'explain allows for what a node sent before it died',
    { ...PAIR, leaseMs: 5 * SECOND },
    (after) => [
      subscribe(0),
      { ...subscribe(0), who: 'beta', bus: 'audit' },
      { do: 'crash', node: 1, after: after + 3, downMs: 0 },
      publish(0),
      publish(0, 'audit'),
    ],
  ],
  [
    'an event that is published as its bus is deleted is matched, so that retention can drop it',
    { ...PAIR, nodes: 3, leaseMs: 20 * SECOND },
    (after) => [
      { do: 'create-bus', bus: 'shop', node: 0 },
      { do: 'wait', ms: SECOND },
      { do: 'freeze', node: 2, after, ms: 8 * SECOND },
      { ...publish(2, 'shop'), do: 'put-events', races: true },
      { do: 'delete-bus', bus: 'shop', node: 1 },
      ...[0, 1].map((node) => ({ do: 'restart', node, downMs: 0 })),
    ],
  ],
  [
    'explain blames a frozen node for the retry that it slept through',
    PAIR,
    (after) => [
      { ...subscribe(0), bus: 'audit' },
      { do: 'answer', target: 'hook', answers: [503] },
      publish(0, 'audit'),
      { do: 'wait', ms: 100 },
      { do: 'freeze', node: 1, after, ms: 264 * 60 * SECOND },
      { ...publish(1, 'default'), do: 'put-events' },
    ],
    2985,
  ],
  [
    'explain names the wait between an erasure and the record of the end that it caused',
    { nodes: 1, leaseMs: 20000, storeMs: 200, propagationDelayMs: 0, oauth: false },
    () => [
      { do: 'subscribe', who: 'alpha', bus: 'orders', target: 'hook', policy: { retries: 3, ageSeconds: 60 }, node: 0 },
      { do: 'answer', target: 'hook', answers: [{ failEntries: [0, 2], afterMs: 1000 }] },
      { do: 'restart', node: 0, downMs: 0 },
      {
        do: 'subscribe',
        who: 'beta',
        bus: 'orders',
        target: 'hook',
        policy: { retries: 0, ageSeconds: 60 },
        fifo: true,
        node: 0,
      },
      {
        do: 'publish',
        bus: 'orders',
        events: [{ kind: 'refund', group: 'g1' }, { kind: 'order', group: 'g1' }, { kind: 'refund' }],
        node: 0,
      },
      {
        do: 'subscribe',
        who: 'gamma',
        bus: 'orders',
        target: 'hook',
        policy: { retries: 1, ageSeconds: 86400 },
        node: 0,
        races: true,
      },
      { do: 'filter', who: 'alpha', node: 0 },
      { do: 'erase', back: 1, node: 0 },
    ],
    2486,
  ],
])('%s', async (_, stage, stepsWith, seed = 1) => {
  for (const after of numbers(8)) {
    const story = { seed, stage, steps: stepsWith(after) }
    expect((await play(story)).violation, formatStory(story).join('\n')).toBeUndefined()
  }
})
