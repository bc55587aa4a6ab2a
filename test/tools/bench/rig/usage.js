// What a process and its descendants have used. Only Linux says, and elsewhere these are NaN.
import { existsSync, readdirSync, readFileSync } from 'node:fs'

const MICROSECONDS_PER_TICK = 10_000

/** A process may end while it is being read. */
const read = (pid, file) => {
  try {
    return readFileSync(`/proc/${pid}/${file}`, 'utf8')
  } catch {
    return ''
  }
}

/** The fields after its name: the second is its parent, and the twelfth to fifteenth are its times. */
const statOf = (pid) => read(pid, 'stat').split(') ').at(-1).split(' ').map(Number)

const sumOver = (roots, figureOf) => {
  if (!existsSync('/proc/self/stat')) return NaN
  const all = readdirSync('/proc').map(Number).filter(Boolean)
  const parents = new Map(all.map((pid) => [pid, statOf(pid)[1]]))
  const family = (root) => [root, ...all.filter((pid) => parents.get(pid) === root).flatMap(family)]
  return sum(roots.flatMap(family).map(figureOf))
}

export const sum = (numbers) => numbers.reduce((total, each) => total + each, 0)

export const cpuUsOf = (pids) => sumOver(pids, (pid) => sum(statOf(pid).slice(11, 15))) * MICROSECONDS_PER_TICK

/** The most that has been resident since it started. */
export const peakMbOf = (pid) => sumOver([pid], (each) => /VmHWM:\s*(\d+)/.exec(read(each, 'status'))?.[1] / 1000)
