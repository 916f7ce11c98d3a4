export type FaultPoint = 'before_reads' | 'before_commit' | 'after_commit' | 'after_rejection' | 'after_pass';

/** Called at the moments where a crash or a race matters, with the pipeline's or table's name. Tests pause or kill here. */
export type FaultPoints = (point: FaultPoint, subject: string) => Promise<void> | void;
