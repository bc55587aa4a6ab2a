// Builds the browser code into dist/, with the licences of the packages that it then contains.
import { readdirSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { build } from 'esbuild'

const pathTo = (relative) => fileURLToPath(new URL(relative, import.meta.url))
const outdir = pathTo('../../dist/infrastructure/console/assets')

const { metafile } = await build({
  entryPoints: [pathTo('browser/console.tsx'), pathTo('browser/styles/console.css'), pathTo('browser/icon.svg')],
  entryNames: '[name]',
  loader: { '.svg': 'copy' },
  outdir,
  bundle: true,
  minify: true,
  format: 'esm',
  target: 'es2023',
  metafile: true,
})

const packages = new Set(Object.keys(metafile.inputs).map((path) => /.*node_modules\/(@[^/]+\/)?[^/]+/.exec(path)?.[0]))
const licences = [...packages].filter(Boolean).map((folder) => {
  const file = readdirSync(folder).find((name) => /^licen[cs]e/i.test(name))
  return `${folder.split('node_modules/').at(-1)}\n\n${readFileSync(join(folder, file), 'utf8')}`
})
writeFileSync(join(outdir, 'licences.txt'), licences.join('\n\n'))
