/** An array whose hidden `truncated` tells whether a cap cut it short. */
export type Capped<T> = T[] & { readonly truncated: boolean };
