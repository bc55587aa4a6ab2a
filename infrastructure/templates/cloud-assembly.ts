// Finds the stacks in a CDK cloud assembly, which is the folder that `cdk synth` writes. AWS's library for this opens
// whatever a manifest names, without the checks in `Files`, and does not find nested stacks.
import * as E from 'fp-ts/lib/Either.js'
import { dirname, join } from 'node:path'
import type { AccountRegion } from '../../domain/event-sourcing/streams.js'
import type { StackSource } from '../../domain/templates/cloudformation/stack.js'
import { at, entriesOf, textOf, type Node } from '../../domain/templates/node.js'
import type { Notice } from '../../domain/templates/set-up.js'
import { pathFrom, type Files, type SourceFile } from './files.js'

export const MANIFEST = 'manifest.json'

interface Context {
  readonly files: Files
  readonly home: AccountRegion
  /** Whether a folder is itself among the sources. */
  readonly isGiven: (folder: string) => boolean
}

type Found = E.Either<Notice, StackSource>

/** An environment is `aws://ACCOUNT/REGION`, where either may be unknown until the stack is deployed. */
const homeOf = (artifact: Node, configured: AccountRegion): AccountRegion => {
  const [, account = '', region = ''] = /^aws:\/\/(.*)\/(.*)$/.exec(textOf(at(artifact, 'environment')) ?? '') ?? []
  return {
    account: /^\d{12}$/.test(account) ? account : configured.account,
    region: /^[a-z]+(-[a-z]+)+-\d+$/.test(region) ? region : configured.region,
  }
}

/** The file of each asset, by the key that it is uploaded under. A nested stack's URL ends with that key. */
const assetsIn = ({ file, documents }: SourceFile): [string, string | undefined][] =>
  [...entriesOf(at(documents[0], 'files')).values()].flatMap((asset) =>
    [...entriesOf(at(asset, 'destinations')).values()].map((destination): [string, string | undefined] => [
      textOf(at(destination, 'objectKey'))?.split('/').at(-1) ?? '',
      pathFrom(file, textOf(at(asset, 'source', 'path')) ?? ''),
    ]),
  )

/** Returns the assembly's stacks, with those of its stage if it has only one. */
export const stacksInAssembly = (
  manifest: SourceFile,
  context: Context,
  ancestors: readonly string[] = [],
): Found[] => {
  const { files, home, isGiven } = context
  const { file } = manifest
  const artifacts = [...entriesOf(at(manifest.documents[0], 'artifacts'))]
  const ofType = (type: string) => artifacts.filter(([, artifact]) => textOf(at(artifact, 'type')) === type)
  const pathIn = ([id, artifact]: [string, Node], property: string): E.Either<Notice, string> =>
    E.fromNullable({
      file,
      line: artifact.line,
      logicalId: id,
      message: `Its ${property} is not a relative path.`,
      remedy: 'Run `cdk synth` again.',
    })(pathFrom(file, textOf(at(artifact, 'properties', property)) ?? '/'))

  // A list of assets that cannot be read matters only to a nested stack, which then has its own warning.
  const assets = new Map(
    ofType('cdk:asset-manifest')
      .map((artifact) => E.flatMap(pathIn(artifact, 'file'), (path) => files.open(path)))
      .flatMap((opened) => (E.isRight(opened) ? assetsIn(opened.right) : [])),
  )
  const locate = (from: string, url: string) => assets.get(url.split('/').at(-1)!) ?? pathFrom(from, url)

  const stacks = ofType('aws:cloudformation:stack').map(([id, artifact]): Found => {
    const opened = E.flatMap(pathIn([id, artifact], 'templateFile'), (path) => files.open(path))
    const template = E.flatMap(opened, (source) => files.template(source, locate))
    const name = textOf(at(artifact, 'properties', 'stackName')) ?? id
    return E.isLeft(template)
      ? template
      : E.right({ name, isNameMadeUp: false, home: homeOf(artifact, home), template: template.right })
  })

  const stages = ofType('cdk:cloud-assembly').map((artifact) => pathIn(artifact, 'directoryName'))
  const folders = stages.filter(E.isRight).map(({ right }) => right)
  const found = [...stacks, ...stages.filter(E.isLeft)]
  if (folders.length === 0 || folders.some(isGiven)) return found
  if (folders.length > 1) {
    const remedy = `Give the folder of one, alone or beside ${dirname(file)}: ${folders.join(', ')}.`
    return [...found, E.left({ file, message: `The assembly has ${folders.length} stages.`, remedy })]
  }
  const stage = files.open(join(folders[0]!, MANIFEST))
  if (E.isLeft(stage)) return [...found, stage]
  if ([file, ...ancestors].includes(stage.right.file))
    return [E.left({ file, message: 'A stage contains itself.', remedy: 'Run `cdk synth` again.' })]
  return [...found, ...stacksInAssembly(stage.right, context, [file, ...ancestors])]
}
