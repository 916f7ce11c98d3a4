/** The roles of tokens. Each role can do all that the roles before it can. */
export const ROLES = ['viewer', 'developer', 'operator', 'admin'] as const;

export type Role = (typeof ROLES)[number];

/** Whether one role can do all that another can. */
export function includesRole(held: Role, needed: Role): boolean {
  return ROLES.indexOf(held) >= ROLES.indexOf(needed);
}

/** Whom a token stands for. */
export interface Identity {
  name: string;
  role: Role;
  read_rows: boolean;
}
