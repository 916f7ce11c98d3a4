#!/usr/bin/env node
import { runProgram } from './program.js';

// As with `tidegate runs | head`: a reader that has seen enough is no error.
process.stdout.on('error', () => undefined);

process.exitCode = await runProgram(process.argv.slice(2));

// OpenTelemetry's exporter goes on trying a collector that is down, and can't be stopped. That must not keep a command from ending.
setTimeout(() => process.stdout.write('', () => process.exit()), 200).unref();
