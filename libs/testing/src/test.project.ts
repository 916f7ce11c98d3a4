import type { Shape } from '@tidegate/connectors';
import {
  checkProject,
  type DatasetShape,
  declaredShape,
  type Definitions,
  describeDataset,
  type Input,
  readProject,
} from '@tidegate/definitions';
import type { ProjectFolder } from '@tidegate/revisions';

/** A checked project, with what its tests need to know of it. */
export class TestProject {
  readonly definitions: Definitions;
  private readonly variables: Record<string, string>;
  /** By table, the columns that the SQL alone tells. */
  private readonly shapes = new Map<string, DatasetShape>();

  /** Throws what is wrong with the project. */
  constructor(
    readonly folder: string,
    { files, variables, target }: ProjectFolder,
  ) {
    this.definitions = checkProject(files, variables, target).definitions;
    const pipeline = readProject(files, variables, target).definitions.find((each) => each.kind === 'pipeline');
    this.variables = pipeline?.body.variables ?? {};
    for (const dataset of this.definitions.datasets.values())
      this.shapes.set(
        dataset.table,
        describeDataset(dataset, (input) => this.shapeOf(input)),
      );
  }

  /** The columns that an input is known to have. Some can be of a type that only the source's files would tell. */
  shapeOf(input: Input): Shape {
    return declaredShape(input, this.shapes);
  }

  /** The text with the value of each `${variable}`. */
  withVariables(text: string): string {
    return text.replace(/\$\{(\w+)\}/g, (whole, name: string) => this.variables[name] ?? whole);
  }
}
