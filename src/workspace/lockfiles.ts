const lockfile = /^(package-lock\.json|npm-shrinkwrap\.json|pnpm-lock\.yaml|bun\.lockb|go\.sum|.+\.lock)$/;

/** Whether a package manager writes a file of this name. */
export const isLockfile = (name: string): boolean => lockfile.test(name);
