// How many examples of each kind are shown. It imports nothing, because the command line loads it at start-up.
export const EXAMPLES_USUAL = 3
export const EXAMPLES_MAX = 100
