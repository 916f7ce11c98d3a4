import { existsSync } from 'node:fs';
import { cp } from 'node:fs/promises';
import path from 'node:path';
import { packageFile, quoteArgument, TidegateError } from '@tidegate/core';
import { bankNight, deliver } from '../../../../examples/bank.data.js';
import type { Context } from '../context.js';

/** What `init` copies from the example project. */
const COPIED = ['tidegate.yml', 'pipelines'];

export async function init(context: Context, folder = '.'): Promise<void> {
  const target = path.resolve(context.options.folder, folder);
  const taken = [...COPIED, 'landing'].find((name) => existsSync(path.join(target, name)));
  if (taken) {
    throw new TidegateError(
      'folder_not_empty',
      `${path.join(target, taken)} exists already. Name a new folder: tidegate init FOLDER`,
    );
  }

  for (const name of COPIED)
    await cp(packageFile('examples', 'bank', name), path.join(target, name), { recursive: true });
  const yesterday = new Date(Date.now() - 86_400_000);
  const { transactions, control } = bankNight(yesterday);
  await deliver(target, [...transactions, control]);

  const place = path.relative('.', target);
  const folderFlag = place === '' ? '' : ` -C ${quoteArgument(place)}`;
  context.print({ folder: target }, () =>
    [
      `Wrote the project "bank" to ${target}, with yesterday's transactions in landing/. Run it:`,
      '',
      `  tidegate${folderFlag} run nightly`,
    ].join('\n'),
  );
}
