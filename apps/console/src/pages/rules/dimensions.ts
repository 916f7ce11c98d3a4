import type { Schemas } from '../../api/client';

export const DIMENSIONS: Schemas['RuleResult']['dimension'][] = ['completeness', 'validity', 'uniqueness', 'volume'];
