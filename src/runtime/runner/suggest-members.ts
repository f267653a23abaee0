import { invalid } from "../../core/errors.js";
import { nearest } from "../../core/suggest.js";

/** Names that other code looks for on any object, and must not find. */
const probed = /^(then|toJSON|inspect|href|length|type|nodeType|default|__.*|\$\$.*)$/;

/** Makes a call to a member that does not exist say which one was meant. */
export function suggestMembers(name: string, namespace: object): void {
  const known = Object.keys(namespace);
  const refuse = (member: string): never => {
    const near = nearest(member, known);
    const elsewhere: Record<string, string> = {
      fs: ' For Node\'s own, import "node:fs".',
      git: ` For the rest, use git("${member}", …).`,
    };
    throw invalid(
      `${name}.${member} does not exist.`,
      `${near ? `Use await ${name}.${near}(…).` : `${name} has ${known.join(", ")}.`}${elsewhere[name] ?? ""}`,
    );
  };
  const get = (base: object, member: string | symbol, receiver: unknown): unknown => {
    if (typeof member !== "string" || member in base || probed.test(member)) return Reflect.get(base, member, receiver);
    return member === "promises" || member === "constants" ? refuse(member) : () => refuse(member);
  };
  Object.setPrototypeOf(namespace, new Proxy(Object.create(Object.getPrototypeOf(namespace)), { get }));
}
