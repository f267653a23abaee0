/** The run without the note that a session's first one has outside Linux, where nothing confines it by default. */
export function withoutPlatformNote(run) {
  return { ...run, notes: run.notes.filter((note) => !note.includes("unconfined: bwrap exists only on Linux")) };
}
