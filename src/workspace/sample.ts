/** The first few of a list of paths, for a note. */
export interface Sample {
  first: string[];
  total: number;
}

export const sampleOf = (paths: string[]): Sample => ({ first: paths.slice(0, 5), total: paths.length });

export function addToSample(sample: Sample | undefined, path: string): Sample {
  return { first: sampleOf([...(sample?.first ?? []), path]).first, total: (sample?.total ?? 0) + 1 };
}
