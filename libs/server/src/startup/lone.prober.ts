import { createLog, reportTo, type Settings } from '@tidegate/core';
import type { Definitions } from '@tidegate/definitions';
import { type Probed, refuseUngatedPaths, SchemaProber, SourceLoader } from '@tidegate/pipelines';
import { openFiles } from './storage.js';
import { Teardown } from './teardown.js';

/** Checks a project that has no state yet against its sources, and makes none. */
export async function probeAlone(settings: Settings, definitions: Definitions): Promise<Probed> {
  const teardown = new Teardown(reportTo(createLog('text', settings.secrets)));
  try {
    const { roots, engine } = await openFiles(settings, teardown);
    const sources = new SourceLoader(roots, engine, settings);
    await refuseUngatedPaths(sources, definitions);
    const prober = new SchemaProber(sources, engine);
    return await prober.probe(undefined, definitions, [...definitions.pipelines.keys()], new AbortController().signal);
  } finally {
    await teardown.run();
  }
}
