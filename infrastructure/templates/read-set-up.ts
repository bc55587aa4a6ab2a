// Reads sources into a set-up. It brings a YAML parser with it, so import it only when there is something to read.
import * as E from 'fp-ts/lib/Either.js'
import { existsSync, readdirSync } from 'node:fs'
import { basename, dirname, join, resolve } from 'node:path'
import type { AccountRegion } from '../../domain/event-sourcing/streams.js'
import { startOf } from '../../domain/support/excerpt.js'
import { assemble } from '../../domain/templates/assemble.js'
import {
  isCliOutput,
  physicalIdsIn,
  readCliOutput,
  valuesInCliOutput,
  type CliOutput,
} from '../../domain/templates/cli-output.js'
import { readStacks } from '../../domain/templates/cloudformation/deployment.js'
import type { StackSource } from '../../domain/templates/cloudformation/stack.js'
import { at, entriesOf, fitted, itemsOf, textOf } from '../../domain/templates/node.js'
import type { Reading } from '../../domain/templates/reading.js'
import type { Notice, SetUp } from '../../domain/templates/set-up.js'
import { SuppliedValues, type Supplied } from '../../domain/templates/supplied.js'
import { readTerraform } from '../../domain/templates/terraform/definitions.js'
import { unsetProblem } from '../settings/configured-secret.js'
import { MANIFEST, stacksInAssembly } from './cloud-assembly.js'
import { Files, isFolder, isTemplate, type SourceFile } from './files.js'

/** A file or a folder. `stack` names the stack of a template, which otherwise has the name of its folder. */
export type Source = string | { readonly path: string; readonly stack?: string }

export interface ReadOptions {
  /** The account and region of each stack that does not fix its own. */
  readonly home: AccountRegion
  /** Values for parameters, exports, dynamic references, `Id` and `Id.Attribute`. `STACK:KEY` is for one stack. */
  readonly parameters?: Readonly<Record<string, string | number | boolean | { readonly fromEnv: string }>>
  /** Where `fromEnv` looks. The default is the environment of this process. */
  readonly env?: NodeJS.ProcessEnv
  /** Reads the state that each Terraform plan starts from, in place of what it would make. */
  readonly baseline?: boolean
  /** Gives no secret a stand-in, so that a comparison can see one change. Such a set-up must not be applied. */
  readonly keepsSecrets?: boolean
}

interface Context {
  readonly files: Files
  readonly home: AccountRegion
  readonly isGiven: (folder: string) => boolean
  /** The name that the user gave this source's stack. */
  readonly stack: string | undefined
  readonly isBaseline: boolean
}

/** What one source holds. */
interface Contents {
  /** Templates, which are evaluated together because they share exports. */
  readonly stacks?: readonly E.Either<Notice, StackSource>[]
  /** The AWS CLI's outputs, which are read together because they add to each other. */
  readonly output?: CliOutput
  /** Values for the other sources. Those that the user types come first. */
  readonly values?: Iterable<readonly [string, string]>
  /** Reads a source that is not a template, once the values of all the sources are known. */
  readonly read?: (supplied: SuppliedValues) => Reading
}

interface SourceKind {
  /** What the kind is called, in the message about a file of no kind. */
  readonly name: string
  readonly recognises: (source: SourceFile) => boolean
  readonly contentsOf: (source: SourceFile, context: Context) => Contents
}

/** The folder's name, as a stack's may be spelled. `sam build` writes to a folder inside the project's. */
const stackNameFor = (file: string): string => {
  const folder = basename(dirname(resolve(file)).replace(/[/\\]\.aws-sam[/\\]build$/, ''))
  return fitted(folder.match(/[A-Za-z0-9]+/g)?.join('-') ?? 'stack', 128)
}

/** The kinds of source, which are told apart by their content. */
const SOURCE_KINDS: readonly SourceKind[] = [
  {
    name: 'a CloudFormation or SAM template',
    recognises: isTemplate,
    contentsOf(source, { files, home, stack }) {
      const named = { name: stack ?? stackNameFor(source.file), isNameMadeUp: stack === undefined, home }
      const template = files.template(source)
      return { stacks: [E.isLeft(template) ? template : E.right({ ...named, template: template.right })] }
    },
  },
  {
    name: 'a CDK cloud assembly',
    recognises: ({ documents }) => ['version', 'artifacts'].every((key) => entriesOf(documents[0]).has(key)),
    contentsOf: (source, context) => ({ stacks: stacksInAssembly(source, context) }),
  },
  {
    name: 'the output of `terraform show -json`',
    recognises: ({ documents }) => documents.length === 1 && entriesOf(documents[0]).has('format_version'),
    contentsOf: ({ file, documents }, { home, stack = stackNameFor(file), isBaseline }) => ({
      read: (supplied) => readTerraform({ file, document: documents[0]!, stack, home, isBaseline }, supplied),
    }),
  },
  {
    name: "the AWS CLI's description of a resource, or its listing of rules, targets, buses or API destinations",
    recognises: ({ documents }) => isCliOutput(documents),
    contentsOf: ({ file, documents }, { stack = stackNameFor(file) }) => ({
      output: { file, stack, documents },
      values: valuesInCliOutput(documents),
    }),
  },
  {
    name: 'a list of ParameterKey and ParameterValue',
    recognises: ({ documents: [list] }) =>
      list?.kind === 'list' && list.items.every((each) => at(each, 'ParameterKey')),
    contentsOf: ({ documents }) => ({
      values: documents.flatMap(itemsOf).flatMap((each) => {
        const [key, value] = [textOf(at(each, 'ParameterKey')), textOf(at(each, 'ParameterValue'))]
        return key === undefined || value === undefined ? [] : [[key, value] as const]
      }),
    }),
  },
]

/** Files that only another program can evaluate, and the command that makes a source of each. */
const PROGRAMS: readonly [RegExp, string][] = [
  [
    /\.tf(\.json)?$|\.tfstate$|(^|\.)tfplan$/,
    'Run `terraform show -json`, with a saved plan or without, and give its output.',
  ],
  [/^cdk\.json$/, 'Run `cdk synth`, and give the folder cdk.out.'],
  [
    /^serverless\.(ya?ml|ts|js|json)$/,
    'Run `serverless package`, and give .serverless/cloudformation-template-update-stack.json.',
  ],
]

const needingProgram = (file: string, names: readonly string[]): Notice | undefined => {
  const [, remedy] = PROGRAMS.find(([pattern]) => names.some((name) => pattern.test(name))) ?? []
  return remedy === undefined
    ? undefined
    : { file, message: 'Only its own tool can evaluate it, and reading runs no program.', remedy }
}

const IN_FOLDER = [MANIFEST, 'template.yaml', 'template.yml', 'template.json']

const fileAt = (path: string): E.Either<Notice, string> => {
  if (!isFolder(path)) return E.right(path)
  const file = IN_FOLDER.map((name) => join(path, name)).find((each) => existsSync(each))
  if (file) return E.right(file)
  const names = E.getOrElse((): string[] => [])(E.tryCatch(() => readdirSync(path), String))
  const message = `The folder has none of ${IN_FOLDER.join(', ')}.`
  return E.left(needingProgram(path, names) ?? { file: path, message, remedy: 'Give the file itself.' })
}

const contentsAt = (path: string, context: Context): E.Either<Notice, Contents> => {
  const opened = E.flatMap(fileAt(path), (file) => context.files.open(file))
  const kind = E.isRight(opened) && SOURCE_KINDS.find(({ recognises }) => recognises(opened.right))
  if (kind) return E.right(kind.contentsOf(opened.right, context))
  const remedy = `Give one of these: ${SOURCE_KINDS.map(({ name }) => name).join('; ')}.`
  const notice = E.isLeft(opened)
    ? opened.left
    : { file: opened.right.file, message: 'It is not a source that can be read.', remedy }
  return E.left((existsSync(path) && needingProgram(path, [basename(path)])) || notice)
}

/** The values that sources give for each other. Of two files of parameters, the later one counts. */
const valuesIn = (contents: readonly Contents[]): Map<string, Supplied> => {
  const values = new Map<string, Supplied>()
  const disputed = new Set<string>()
  for (const { values: given = [], output } of contents)
    for (const [key, text] of given) {
      // The listings of two stacks may have the same logical id, which then counts only with its stack's name.
      if (output && values.has(key) && values.get(key)!.text !== text) disputed.add(key)
      values.set(key, { text, isFromSource: true })
    }
  for (const key of disputed) values.delete(key)
  return values
}

const rightsOf = <A>(results: readonly E.Either<Notice, A>[], errors: Notice[]): A[] =>
  results.flatMap((result) => (E.isRight(result) ? [result.right] : (errors.push(result.left), [])))

/** Returns the set-up that the sources make together, or every error in them. It reads local files and nothing else. */
export const readSetUp = (sources: readonly Source[], options: ReadOptions): E.Either<Notice[], SetUp> => {
  const { home, parameters = {}, env = process.env, baseline: isBaseline = false } = options
  const given = sources.map((source) => (typeof source === 'string' ? { path: source } : source))
  const errors: Notice[] = []
  const file = given[0]?.path ?? ''
  const typed = Object.entries(parameters).flatMap(([key, value]): [string, Supplied][] => {
    const text = typeof value === 'object' ? env[value.fromEnv] || undefined : String(value)
    if (text === undefined && typeof value === 'object')
      errors.push({ file, message: `The value of ${key} ${unsetProblem(value.fromEnv)}.`, remedy: 'Set the variable.' })
    return text === undefined ? [] : [[key, { text }]]
  })
  const { 'AWS::StackName': stackName, ...others } = Object.fromEntries(typed)

  const files = new Files()
  const isGiven = (folder: string) =>
    given.some(({ path }) => [folder, join(folder, MANIFEST)].some((each) => resolve(each) === resolve(path)))
  const contents = rightsOf(
    given.map(({ path, stack = stackName?.text }) => contentsAt(path, { files, home, isGiven, stack, isBaseline })),
    errors,
  )
  const listed = valuesIn(contents)
  const supplied = new SuppliedValues(new Map([...listed, ...Object.entries<Supplied>(others)]))
  const stacks = rightsOf(
    contents.flatMap((each) => each.stacks ?? []),
    errors,
  )
  // The resources of one stack that are listed beside one template are that template's.
  const name = stacks.length === 1 && stacks[0]!.isNameMadeUp && listed.get('AWS::StackName')?.text
  const readings = [
    readStacks(name ? [{ ...stacks[0]!, name, isNameMadeUp: false }] : stacks, supplied),
    readCliOutput(
      contents.flatMap(({ output }) => output ?? []),
      supplied,
    ),
    ...contents.flatMap(({ read }) => read?.(supplied) ?? []),
  ]
  const warnings = supplied.unused().map((key) => ({
    file,
    message: `No source needs a value for '${startOf(key, 128)}'.`,
    remedy: 'Check its spelling.',
  }))
  const physicalIds = contents.flatMap(({ output }) => physicalIdsIn(output?.documents ?? []))
  const assembled = assemble([{ errors, warnings }, ...readings], options.keepsSecrets)
  return physicalIds.length === 0 ? assembled : E.map((setUp: SetUp) => ({ ...setUp, physicalIds }))(assembled)
}
