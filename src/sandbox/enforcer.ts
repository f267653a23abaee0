/**
 * What holds a process to its profile. The probe chooses one, and only the launcher goes by its name.
 * It is plain data, because the writer is sent it.
 */
export interface Enforcer {
  name: "bwrap" | "Landlock" | "Seatbelt";
  /** The command line that starts it. */
  program: string[];
  /** It can show one folder or file at the path of another. Without that, all is at its own path or is refused. */
  hasMounts: boolean;
  /** A sandbox has its own processes, which end together, and its own loopback. It reaches no socket that it is not shown. */
  isolates: boolean;
  /** It has no rule that denies. So it cannot hide anything in a folder where new files are to be made and read. */
  onlyGrants?: boolean;
}
