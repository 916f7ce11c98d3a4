import { Spine1798200000000 } from './1798200000000-spine.js';
import { Unattended1798210000000 } from './1798210000000-unattended.js';
import { Quality1798220000000 } from './1798220000000-quality.js';
import { Sources1798230000000 } from './1798230000000-sources.js';
import { Console1798240000000 } from './1798240000000-console.js';
import { Production1798250000000 } from './1798250000000-production.js';
import { Engines1798260000000 } from './1798260000000-engines.js';
import { DismissalsAndKeys1798274000000 } from './1798274000000-dismissals-and-keys.js';
import { MailRecipients1798275000000 } from './1798275000000-mail-recipients.js';
import { Rejections1798276000000 } from './1798276000000-rejections.js';
import { FileCatalog1798500000000 } from './1798500000000-file-catalog.js';
import { ExportMarks1798510000000 } from './1798510000000-export-marks.js';
import { ThePast1798800000000 } from './1798800000000-the-past.js';
import { DeveloperRole1798900000000 } from './1798900000000-developer-role.js';
import { DriftAndPrograms1799000000000 } from './1799000000000-drift-and-programs.js';
import { Teams1799100000000 } from './1799100000000-teams.js';

/** A released migration is never edited. A change to the schema is a new one, at the end. */
export const MIGRATIONS = [
  Spine1798200000000,
  Unattended1798210000000,
  Quality1798220000000,
  Sources1798230000000,
  Console1798240000000,
  Production1798250000000,
  Engines1798260000000,
  DismissalsAndKeys1798274000000,
  MailRecipients1798275000000,
  Rejections1798276000000,
  FileCatalog1798500000000,
  ExportMarks1798510000000,
  ThePast1798800000000,
  DeveloperRole1798900000000,
  DriftAndPrograms1799000000000,
  Teams1799100000000,
];
