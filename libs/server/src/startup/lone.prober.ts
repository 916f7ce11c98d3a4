import type { Settings } from '@tidegate/core';
import type { Definitions } from '@tidegate/definitions';
import { DuckDbEngine } from '@tidegate/engine';
import { type Probed, SchemaProber, SourceLoader } from '@tidegate/pipelines';
import { DataRoots } from '@tidegate/sources';

/** Checks a project that has no state yet against its sources, and makes none. */
export async function probeAlone(settings: Settings, definitions: Definitions): Promise<Probed> {
  const roots = await DataRoots.resolve(settings.dataRoots, [settings.lake, settings.stateFolder]);
  const engine = new DuckDbEngine(roots.all);
  const prober = new SchemaProber(new SourceLoader(roots, engine, settings), engine);
  try {
    return await prober.probe(undefined, definitions, [...definitions.pipelines.keys()], new AbortController().signal);
  } finally {
    engine.close();
  }
}
