// Which of the SDK's calls give a Promise, for the lint. It is read from the `Sdk` type, so a new call needs no entry.
import { readTypes } from "./declarations.mjs";

const types = readTypes();
const annotationOf = (node) => node.typeAnnotation?.typeAnnotation;
const isNamed = (type, name) => type?.type === "TSTypeReference" && type.typeName.name === name;

/** A type's members and call signatures. A `Record` has the one member "*". */
function partsOf(type) {
  if (isNamed(type, "Record")) return [{ name: "*", parts: partsOf(type.typeParameters.params[1]) }];
  switch (type?.type) {
    case "TSTypeReference":
      return partsOf(types.get(type.typeName.name)?.node);
    case "TSTypeAliasDeclaration":
      return partsOf(type.typeAnnotation);
    case "TSIntersectionType":
      return type.types.flatMap(partsOf);
    case "TSInterfaceDeclaration":
      return type.body.body.flatMap(partsOf);
    case "TSTypeLiteral":
      return type.members.flatMap(partsOf);
    case "TSIndexedAccessType":
      return memberOf(partsOf(type.objectType), type.indexType.literal?.value);
    case "TSPropertySignature":
      return [{ name: type.key.name, parts: partsOf(annotationOf(type)) }];
    case "TSMethodSignature":
      return [{ name: type.key.name, parts: [{ returns: annotationOf(type) }] }];
    case "TSCallSignatureDeclaration":
    case "TSFunctionType":
      return [{ returns: annotationOf(type) }];
    default:
      return [];
  }
}

const memberOf = (parts, name) => parts.filter((part) => part.name === name).flatMap((part) => part.parts);

function kindOf(promise) {
  const [value] = promise.typeParameters.params;
  if (value.type === "TSBooleanKeyword") return "boolean";
  if (value.type === "TSArrayType" || isNamed(value, "Capped")) return "array";
  return isNamed(value, "CommandResult") ? "command" : "other";
}

/** By the name that a script uses, such as "git.log". src/runtime/compile/async-calls.ts has the shape. */
export function asyncCalls() {
  const calls = {};
  const visit = (path, parts) => {
    const returned = parts.flatMap((part) => part.returns ?? []);
    const promises = returned.filter((type) => isNamed(type, "Promise"));
    const kinds = new Set(promises.map(kindOf));
    if (promises.length > 0)
      calls[path.join(".")] = {
        gives: kinds.size === 1 ? [...kinds][0] : "other",
        isAlways: promises.length === returned.length,
      };
    for (const name of new Set(parts.flatMap((part) => part.name ?? []))) visit([...path, name], memberOf(parts, name));
  };
  visit([], partsOf(types.get("Sdk").node));
  // The standard library declares this one.
  return { ...calls, fetch: { gives: "other", isAlways: true } };
}
