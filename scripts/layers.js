/** The libraries, from the top down. A library imports only from the layers below its own. */
export const LAYERS = [
  ['health'],
  ['upkeep', 'lineage'],
  ['evidence', 'operations', 'schedules', 'testing'],
  ['runs', 'queries', 'monitoring', 'alerts', 'sandbox'],
  ['pipelines'],
  ['engine', 'gates', 'access'],
  ['revisions', 'lake', 'events'],
  ['definitions'],
  ['connectors', 'rules', 'queue'],
  ['sql', 'database', 'storage'],
  ['runtime'],
  ['core', 'authoring', 'client'],
];

/** A library's place in `LAYERS`, with 0 at the top. It is -1 for an app, which is above them all. */
export const layerOf = (library) => LAYERS.findIndex((libraries) => libraries.includes(library));
