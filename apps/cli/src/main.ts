#!/usr/bin/env node
import { runProgram } from './program.js';

// As with `tidegate runs | head`: a reader that has seen enough is no error.
process.stdout.on('error', () => undefined);

process.exitCode = await runProgram(process.argv.slice(2));
