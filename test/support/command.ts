import { vi } from 'vitest';
import { runProgram } from '../../apps/cli/src/program.js';
import type { World } from './world.js';

/** Runs the command inside the test's process, against the world's server, which is far quicker than a process. */
export async function command(world: World, ...args: string[]) {
  const output = { stdout: '', stderr: '' };
  const spies = (['stdout', 'stderr'] as const).map((name) =>
    vi.spyOn(process[name], 'write').mockImplementation((text, ...rest: any[]) => {
      output[name] += Buffer.from(text).toString();
      rest.find((each) => typeof each === 'function')?.();
      return true;
    }),
  );
  vi.stubEnv('TIDEGATE_URL', world.api.url).stubEnv('TIDEGATE_TOKEN', world.api.token);
  try {
    const status = await runProgram(['-C', world.folder.path, ...args]);
    return { status, ...output, text: output.stdout + output.stderr };
  } finally {
    vi.unstubAllEnvs();
    for (const spy of spies) spy.mockRestore();
  }
}
