/**
 * A second name for a result's field, which is not enumerable, so that nothing prints twice. A script that assigns to
 * it gets an ordinary field of its own.
 */
export const otherName = <Result>(name: string, field: keyof Result): PropertyDescriptorMap => ({
  [name]: {
    configurable: true,
    get(this: Result) {
      return this[field];
    },
    set(this: Result, value: unknown) {
      Object.defineProperty(this, name, { value, enumerable: true, writable: true, configurable: true });
    },
  },
});
