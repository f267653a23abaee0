/** The longest pattern that a script may give. */
export const patternChars = 10_000;
/** The most files that one run of ast-grep is given. */
export const filesAtOnce = 500;
