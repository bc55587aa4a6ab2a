import fc from 'fast-check'

// A run must not pass or fail by luck, so properties use one seed. SEED=random explores, and a failure prints its own.
const { SEED = '1' } = process.env
if (SEED !== 'random') fc.configureGlobal({ seed: Number(SEED) })
