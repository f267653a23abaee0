// What help() says of the SDK: the interfaces of its contracts, with their comments, by topic.
import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { parse } from "@babel/parser";
import glob from "fast-glob";

/** Every type that the contracts export, by name, with the text of its file. */
export function readTypes() {
  const types = new Map();
  for (const file of glob.sync(["*/contract.ts", "{sdk,capped}.ts", "../code/types.ts"], {
    cwd: fileURLToPath(new URL("../src/sdk", import.meta.url)),
    absolute: true,
  })) {
    const source = readFileSync(file, "utf8");
    for (const statement of parse(source, { sourceType: "module", plugins: ["typescript"] }).program.body) {
      const node = statement.declaration;
      if (node?.type.startsWith("TS")) types.set(node.id.name, { source, node, comments: statement.leadingComments });
    }
  }
  return types;
}

const types = readTypes();
const annotationOf = (node) => node.typeAnnotation?.typeAnnotation;
const ownMembers = (node) => node.body?.body ?? annotationOf(node)?.members ?? [];
const partsOf = ({ source, node }) =>
  ownMembers(node).map((member) => ({ source, node: member, comments: member.leadingComments }));

function commentOf({ comments }, indent) {
  const doc = comments?.findLast(({ type }) => type === "CommentBlock");
  return doc
    ? `${indent}/** ${doc.value
        .replace(/^\s*\*/gm, "")
        .replace(/\s+/g, " ")
        .trim()} */\n`
    : "";
}

/** A result is cut at 150 lines, so a block of plain fields takes one. */
function textOf(part, indent = "") {
  const { source, node } = part;
  const members = partsOf(part);
  const oneLine = (start, end) => source.slice(start, end).replace(/\s+/g, " ").replace("( ", "(").replace(", )", ")");
  const isPlain = members.every((member) => member.node.type === "TSPropertySignature" && !commentOf(member, ""));
  if (isPlain) return `${commentOf(part, indent)}${indent}${oneLine(node.start, node.end).replace("; }", " }")}`;
  const block = node.body ?? annotationOf(node);
  const lines = members.map((member) => textOf(member, `${indent}  `));
  return [
    `${commentOf(part, indent)}${indent}${oneLine(node.start, block.start)}{`,
    ...lines,
    `${indent}}${node.body ? "" : ";"}`,
  ].join("\n");
}

/** The types that a declaration names. One that only lends a member, as in `Fs["read"]`, is left out. */
function namedIn(node) {
  const names = [];
  JSON.stringify(node, (key, value) => {
    if (value?.type === "TSTypeReference") names.push(value.typeName.name);
    if (value?.type === "TSExpressionWithTypeArguments") names.push(value.expression.name);
    return key.endsWith("Comments") || value?.type === "TSIndexedAccessType" ? undefined : value;
  });
  return names.filter((name) => types.has(name));
}

/** Each has a topic of its own, so a type that only has one as a member, as a fork does, leaves it out. */
const namespaces = new Set(ownMembers(types.get("Sdk").node).map((member) => annotationOf(member)?.typeName?.name));

/** `parts` are a member's overloads. */
function withTypes(parts) {
  const names = new Set(parts.flatMap(({ node }) => namedIn(node)));
  for (const name of names)
    for (const inner of namedIn(types.get(name).node)) if (!namespaces.has(inner)) names.add(inner);
  return textsOf([...parts, ...Array.from(names, (name) => types.get(name))]);
}

const textsOf = (parts) => parts.map((part) => textOf(part)).join("\n");

/** The overloads that a shortcut such as `read: Fs["read"]` stands for. */
function lentMember({ node }) {
  const type = annotationOf(node);
  if (type?.type !== "TSIndexedAccessType") return undefined;
  return overloadsIn(partsOf(types.get(type.objectType.typeName.name))).get(type.indexType.literal.value);
}

function overloadsIn(members) {
  const byName = new Map();
  for (const member of members.filter(({ node }) => node.key)) {
    const { name } = member.node.key;
    byName.set(name, [...(byName.get(name) ?? []), member]);
  }
  return byName;
}

/** The members of a property, each with its overloads, whether its type has a name or is written in place. */
function membersOf(part) {
  const named = part.node.type === "TSPropertySignature" && types.get(annotationOf(part.node).typeName?.name);
  return overloadsIn(partsOf(named || part));
}

export function declarations() {
  const sdk = types.get("Sdk");
  const topics = Object.fromEntries(Array.from(types, ([name, type]) => [name, textOf(type)]));
  const searchable = [];
  const addMembers = (owner, part) => {
    for (const [key, overloads] of membersOf(part)) {
      const name = `${owner}.${key}`;
      topics[name] = `// ${name}\n${withTypes(overloads)}`;
      addMembers(name, overloads[0]);
    }
  };
  for (const global of partsOf(sdk)) {
    const { name } = global.node.key;
    const lent = lentMember(global);
    topics[name] = withTypes(lent ?? [global]);
    addMembers(name, global);
    const isShell = annotationOf(global.node)?.typeName?.name === "Shell";
    if (lent || (isShell && name !== "bash")) continue;
    const members = isShell ? [] : [...membersOf(global)];
    if (members.length === 0) searchable.push({ name, description: textOf(global) });
    for (const [key, overloads] of members)
      searchable.push({ name: `${name}.${key}`, description: textsOf(overloads) });
  }
  return { overview: textOf(sdk), topics, searchable };
}
