// What declares a name, in each language's grammar.
import type { Language } from "./languages.js";
import type { Rule, Rules } from "./scan.js";

/**
 * Each rule is named for its kind of declaration, and captures $NAME. It may capture $WHOLE, where the declaration is more
 * than the node, and $OWNER, where it lies outside its class. Of two rules that find one name, the first counts.
 */
interface Grammar {
  rules: Rules;
  /** What is declared inside one of these is local. */
  scopes: string;
  /** `head` is the declaration up to its name. `owner` is the kind of the declaration that it lies in. */
  isPublic(name: string, head: string, owner: string | undefined): boolean;
}

export const kinds = (names: string): Rule => ({ any: names.split(" ").map((kind) => ({ kind })) });
const all = (...rules: Rule[]): Rule => ({ all: rules });
const optional = (rule: Rule): Rule => ({ any: [rule, { not: rule }] });
const name = { pattern: "$NAME" };
const whole = { pattern: "$WHOLE" };
const owner = { pattern: "$OWNER" };
/** The node has a child in the field `called` that fits the rules. */
const field = (called: string, ...rules: Rule[]): Rule => ({ has: { field: called, ...all(...rules) } });
/** The node's parent is of one of these kinds, and fits the rules. */
const within = (names: string, ...rules: Rule[]): Rule => ({ inside: all(kinds(names), ...rules) });
/** The node is of one of these kinds, and its field "name" is the declared name. */
const named = (names: string, ...rules: Rule[]): Rule => all(kinds(names), field("name", name), ...rules);
/** If the parent is of one of these kinds, such as an export, it is the whole declaration. */
const wrappedIn = (names: string): Rule => optional(within(names, whole));
/** For `a, b int`, where one node declares several names. */
const eachName = (kind: string, parents: string): Rule => all({ kind }, name, within(parents, whole));

function scriptRules(isTyped: boolean): Rules {
  const wrapped = wrappedIn(isTyped ? "export_statement ambient_declaration" : "export_statement");
  const isFunction = kinds("arrow_function function_expression generator_function");
  const statements = "lexical_declaration variable_declaration";
  const statement = { any: [within(statements, within("export_statement", whole)), within(statements, whole)] };
  // What `require` gives is declared elsewhere.
  const declarator = { kind: "variable_declarator", not: field("value", { regex: "^(require|await import)\\(" }) };
  const variable = all(declarator, field("name", { kind: "identifier" }, name), statement);
  const pattern = "object_pattern array_pattern pair_pattern rest_pattern object_assignment_pattern";
  const destructured = all(kinds("identifier shorthand_property_identifier_pattern"), name, within(pattern), {
    not: { inside: { field: "right", kind: "object_assignment_pattern" } },
    inside: { ...all(declarator, statement), stopBy: { not: kinds(pattern) } },
  });
  const classField = isTyped
    ? named("public_field_definition")
    : all({ kind: "field_definition" }, field("property", name));
  const target = field("left", { kind: "member_expression" }, field("property", name));
  const ofPrototype = optional(field("left", field("object", { pattern: "$OWNER.prototype" })));
  const common: Rules = [
    ["function", named("function_declaration generator_function_declaration", wrapped)],
    ["function", all(variable, field("value", isFunction))],
    ["function", all({ kind: "assignment_expression" }, target, field("right", isFunction), ofPrototype)],
    ["class", named("class_declaration", wrapped)],
    ["class", all(variable, field("value", { kind: "class" }))],
    ["variable", variable],
    ["variable", destructured],
    ["method", named("method_definition")],
    ["method", all(classField, field("value", isFunction))],
    ["method", all({ kind: "pair" }, field("key", { kind: "property_identifier" }, name), field("value", isFunction))],
    ["field", classField],
  ];
  if (!isTyped) return common;
  const ofType = { any: [within("interface_body"), within("object_type", within("type_alias_declaration"))] };
  return [
    ...common,
    ["class", named("abstract_class_declaration", wrapped)],
    ["interface", named("interface_declaration", wrapped)],
    ["type", named("type_alias_declaration", wrapped)],
    ["enum", named("enum_declaration", wrapped)],
    ["module", named("internal_module module", wrapped)],
    ["prototype", named("function_signature", wrapped)],
    ["prototype", named("method_signature", within("class_body"))],
    ["method", named("abstract_method_signature")],
    ["method", named("method_signature", ofType)],
    ["field", named("property_signature", ofType)],
    ["field", named("enum_assignment")],
    ["field", all({ kind: "property_identifier" }, name, within("enum_body"))],
  ];
}

const script = (isTyped: boolean): Grammar => ({
  rules: scriptRules(isTyped),
  scopes: [
    "function_declaration generator_function_declaration function_expression generator_function arrow_function",
    "method_definition class_static_block for_statement for_in_statement",
  ].join(" "),
  isPublic: (own, head, ownerKind) =>
    ownerKind === undefined || ownerKind === "module"
      ? /\bexports?\b/.test(head)
      : !own.startsWith("#") && !/\b(private|protected)\b/.test(head),
});

function cRules(isPlus: boolean): Rules {
  const wrapped = isPlus ? [wrappedIn("template_declaration")] : [];
  const layers = `pointer_declarator array_declarator init_declarator parenthesized_declarator function_declarator`;
  const declarators = isPlus ? `${layers} reference_declarator` : layers;
  const plain = all(kinds(`identifier field_identifier${isPlus ? " destructor_name operator_name" : ""}`), name);
  const qualified = all({ kind: "qualified_identifier" }, field("name", name), field("scope", owner));
  const callable = all(
    { kind: "function_declarator" },
    field("declarator", isPlus ? { any: [plain, qualified] } : plain),
  );
  const declares = (inner: Rule): Rule => ({
    has: { field: "declarator", ...all(inner), stopBy: { not: kinds(declarators) } },
  });
  /** The name lies below any number of stars and brackets. */
  const declaredBy = (nameKind: string, parent: string): Rule =>
    all({ kind: nameKind }, name, {
      any: [
        { inside: { field: "declarator", ...kinds(`${declarators} ${parent}`) } },
        ...(isPlus ? [within("reference_declarator")] : []),
      ],
      inside: { kind: parent, ...whole, stopBy: { not: kinds(declarators) } },
    });
  const withBody = (names: string): Rule => named(names, field("body", { regex: "^" }), ...wrapped);
  const common: Rules = [
    ["function", all({ kind: "function_definition" }, declares(callable), ...wrapped)],
    ["prototype", all(kinds("declaration field_declaration"), declares(callable), ...wrapped)],
    ["struct", withBody("struct_specifier union_specifier")],
    ["enum", withBody("enum_specifier")],
    ["type", declaredBy("type_identifier", "type_definition")],
    ["field", declaredBy("field_identifier", "field_declaration")],
    ["field", named("enumerator")],
    ["variable", declaredBy("identifier", "declaration")],
    ["macro", named("preproc_def preproc_function_def")],
  ];
  if (!isPlus) return common;
  return [
    ...common,
    ["class", withBody("class_specifier")],
    ["module", named("namespace_definition")],
    ["type", named("alias_declaration", ...wrapped)],
  ];
}

const isNotStatic: Grammar["isPublic"] = (_, head, ownerKind) => ownerKind !== undefined || !/\bstatic\b/.test(head);
const saysPublic: Grammar["isPublic"] = (_, head, ownerKind) =>
  ownerKind === "interface" || ownerKind === "enum" || /\b(public|namespace)\b/.test(head);
const firstType = (kind: string): Rule => ({ has: { ...all({ kind }, owner), stopBy: "end" } });
const assigned = (kind: string): Rule => all({ kind: "assignment" }, field("left", { kind }, name));
const decorated = wrappedIn("decorated_definition");
const isOverload = { follows: { kind: "decorator", regex: "\\boverload$", stopBy: "end" } };

export const grammars: Record<Language, Grammar> = {
  typescript: script(true),
  tsx: script(true),
  javascript: script(false),
  python: {
    rules: [
      ["prototype", named("function_definition", isOverload, decorated)],
      ["function", named("function_definition", decorated)],
      ["class", named("class_definition", decorated)],
      ["variable", assigned("identifier")],
      ["variable", all({ kind: "identifier" }, name, within("pattern_list", within("assignment", whole)))],
      ["type", all({ kind: "type_alias_statement" }, { has: { kind: "type", ...name } })],
    ],
    scopes: "function_definition lambda",
    isPublic: (own) => !own.startsWith("_") || own.endsWith("__"),
  },
  go: {
    rules: [
      ["function", named("function_declaration")],
      ["method", named("method_declaration", field("receiver", firstType("type_identifier")))],
      ["method", named("method_elem")],
      ["struct", named("type_spec", field("type", { kind: "struct_type" }))],
      ["interface", named("type_spec", field("type", { kind: "interface_type" }))],
      ["type", named("type_spec type_alias")],
      ["field", eachName("field_identifier", "field_declaration")],
      ["variable", eachName("identifier", "var_spec const_spec")],
    ],
    scopes: "block",
    isPublic: (own) => /^\p{Lu}/u.test(own),
  },
  rust: {
    rules: [
      ["function", named("function_item function_signature_item")],
      ["struct", named("struct_item union_item")],
      ["enum", named("enum_item")],
      ["trait", named("trait_item")],
      ["impl", all({ kind: "impl_item" }, { has: { field: "type", kind: "type_identifier", ...name, stopBy: "end" } })],
      ["type", named("type_item associated_type")],
      ["module", named("mod_item")],
      ["variable", named("const_item static_item")],
      ["field", named("field_declaration enum_variant")],
      ["macro", named("macro_definition")],
    ],
    scopes: "block",
    isPublic: (_, head, ownerKind) => ownerKind === "trait" || ownerKind === "enum" || /^(pub|impl)\b/.test(head),
  },
  java: {
    rules: [
      ["class", named("class_declaration record_declaration")],
      ["interface", named("interface_declaration annotation_type_declaration")],
      ["enum", named("enum_declaration")],
      ["method", named("method_declaration annotation_type_element_declaration")],
      ["constructor", named("constructor_declaration")],
      ["field", named("variable_declarator", within("field_declaration constant_declaration", whole))],
      ["field", named("enum_constant")],
    ],
    scopes: "block constructor_body",
    isPublic: saysPublic,
  },
  c: { rules: cRules(false), scopes: "compound_statement", isPublic: isNotStatic },
  cpp: { rules: cRules(true), scopes: "compound_statement", isPublic: isNotStatic },
  csharp: {
    rules: [
      ["module", named("namespace_declaration")],
      ["class", named("class_declaration record_declaration")],
      ["struct", named("struct_declaration")],
      ["interface", named("interface_declaration")],
      ["enum", named("enum_declaration")],
      ["type", named("delegate_declaration")],
      ["method", named("method_declaration")],
      ["function", named("local_function_statement")],
      ["constructor", named("constructor_declaration")],
      ["field", named("property_declaration event_declaration enum_member_declaration")],
      [
        "field",
        named(
          "variable_declarator",
          within("variable_declaration", within("field_declaration event_field_declaration", whole)),
        ),
      ],
    ],
    scopes: "block",
    isPublic: saysPublic,
  },
  ruby: {
    rules: [
      ["class", named("class")],
      ["module", named("module")],
      ["function", named("method singleton_method")],
      ["variable", assigned("constant")],
    ],
    scopes: "method singleton_method",
    isPublic: () => true,
  },
  php: {
    rules: [
      ["function", named("function_definition")],
      ["class", named("class_declaration")],
      ["interface", named("interface_declaration")],
      ["trait", named("trait_declaration")],
      ["enum", named("enum_declaration")],
      ["method", named("method_declaration")],
      ["field", named("enum_case")],
      [
        "field",
        all(
          { kind: "name" },
          name,
          within("variable_name", within("property_element", within("property_declaration", whole))),
        ),
      ],
      [
        "variable",
        all({ kind: "const_element" }, { has: { kind: "name", ...name } }, within("const_declaration", whole)),
      ],
    ],
    scopes: "function_definition method_declaration anonymous_function",
    isPublic: (_, head) => !/\b(private|protected)\b/.test(head),
  },
};
