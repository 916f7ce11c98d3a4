import { readSettings } from '@tidegate/core';
import { runUntilSignal } from '@tidegate/server';

await runUntilSignal(readSettings('.', process.env), {
  api: false,
  worker: true,
  allowCommands: process.argv.includes('--allow-commands'),
});
