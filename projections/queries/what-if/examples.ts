// How many events of each kind are shown. It imports nothing, because the command line needs it before anything else.
export const EXAMPLES_USUAL = 3
export const EXAMPLES_MAX = 100
