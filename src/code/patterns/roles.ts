// The roles that a node can have in a rewrite, as rules for each grammar. ast-grep finds nodes only by their kind.
import { kinds } from "../declaration-rules.js";
import { isScript, type Language } from "../languages.js";
import type { Rule } from "../scan.js";

/**
 * - "expression" is what parentheses can hold together. Types and assignment targets count too.
 * - "item" stands in a list and is no expression, such as `...rest` or `key=value`.
 * - "member" is an expression to the grammar, but stands among parameters or an element's children.
 * - "body" is a statement that `if`, `else` or a loop governs, whether it has braces or not.
 * - "block" is Python's.
 * - "misread" is what the grammar takes for one operand, though the language does not.
 */
export type Role = "expression" | "item" | "member" | "statement" | "body" | "block" | "misread";

interface Grammar {
  expressions: string;
  items?: string;
  statements?: string;
  /** Statements that cannot be a body. */
  declarations?: string;
  /** The statements that may have a body without braces. */
  governors?: string;
  /** An expression directly in one of these is a statement. */
  sequences?: string;
}

/** Adds an ending to each of the words. */
const each = (words: string, ending: string): string => words.trim().replace(/\S+/g, `$&_${ending}`);
const anyOf = (names: string): Rule => kinds(names.trim().split(/\s+/).join(" "));
const loops = each("if for while do", "statement");
const common = `${loops} ${each("expression return break continue", "statement")}`;

const script: Grammar = {
  expressions: `identifier this number string template_string regex true false null undefined object array class
    arrow_function generator_function object_pattern array_pattern assignment_pattern meta_property
    ${each("assignment augmented_assignment await binary call function member new parenthesized", "expression")}
    ${each("sequence subscript ternary unary update yield", "expression")}`,
  items: "spread_element rest_pattern",
  statements: `${common} statement_block variable_declaration
    ${each("for_in switch try throw empty labeled debugger with", "statement")}`,
  declarations: `import_statement export_statement ${each("lexical class function generator_function", "declaration")}`,
  governors: `${loops} for_in_statement with_statement labeled_statement else_clause`,
};
const markup = "jsx_element jsx_self_closing_element";
const typed = `${script.expressions} ${each("as satisfies non_null instantiation", "expression")}
  type_identifier nested_type_identifier type_query index_type_query
  ${each("array conditional constructor function generic intersection literal lookup object", "type")}
  ${each("parenthesized predefined readonly template_literal tuple union", "type")}`;

const c: Grammar = {
  expressions: `identifier true false null concatenated_string initializer_list ${each("number string char", "literal")}
    ${each("assignment binary call cast comma compound_literal conditional field parenthesized", "expression")}
    ${each("pointer sizeof subscript unary update", "expression")}`,
  statements: `${common} ${each("compound switch goto labeled", "statement")}`,
  declarations: "declaration",
  governors: `${loops} labeled_statement else_clause`,
};

const grammars: Record<Language, Grammar> = {
  javascript: { ...script, expressions: `${script.expressions} ${markup}` },
  typescript: { ...script, expressions: `${typed} type_assertion` },
  tsx: { ...script, expressions: `${typed} ${markup}` },
  python: {
    expressions: `identifier integer float string concatenated_string true false none attribute subscript call await
      list set dictionary tuple lambda yield expression_list pattern_list tuple_pattern list_pattern type generic_type
      ${each("binary boolean comparison not unary", "operator")} ${each("list set dictionary", "comprehension")}
      ${each("conditional generator named parenthesized", "expression")}`,
    items: "keyword_argument list_splat dictionary_splat default_parameter list_splat_pattern dictionary_splat_pattern",
    statements: `function_definition class_definition decorated_definition
      ${each("expression return break continue if for while try with match raise assert delete pass", "statement")}
      ${each("import import_from global nonlocal print", "statement")}`,
  },
  go: {
    expressions: `identifier true false nil
      ${each("int float rune interpreted_string raw_string composite func", "literal")}
      ${each("binary call index parenthesized selector slice type_assertion type_conversion unary", "expression")}`,
    items: "expression_list variadic_argument",
    statements: "expression_statement",
  },
  rust: {
    expressions: `identifier scoped_identifier self macro_invocation token_tree block unsafe_block async_block
      ${each("integer float string raw_string char boolean", "literal")}
      ${each("array assignment await binary break call closure continue field for if index loop match", "expression")}
      ${each("parenthesized range reference return struct try tuple type_cast unary unit while", "expression")}
      compound_assignment_expr generic_function`,
    statements: "expression_statement let_declaration",
    sequences: "block",
  },
  java: {
    expressions: `identifier this true false field_access array_access method_invocation method_reference
      ${each("decimal_integer hex_integer decimal_floating_point string character null class", "literal")}
      ${each("array_creation assignment binary cast instanceof lambda object_creation parenthesized", "expression")}
      ${each("switch ternary unary update", "expression")}`,
    statements: `${common} block ${each("enhanced_for try try_with_resources throw assert synchronized", "statement")}`,
    declarations: "local_variable_declaration",
    governors: `${loops} enhanced_for_statement`,
  },
  c,
  cpp: {
    ...c,
    expressions: `${c.expressions} this qualified_identifier template_function raw_string_literal user_defined_literal
      ${each("co_await delete fold lambda new", "expression")}`,
    statements: `${c.statements} for_range_loop try_statement throw_statement`,
    governors: `${c.governors} for_range_loop`,
  },
  csharp: {
    expressions: `identifier generic_name ${each("integer real string verbatim_string character boolean null", "literal")}
      ${each("anonymous_method anonymous_object_creation array_creation as assignment await binary cast", "expression")}
      ${each("checked conditional conditional_access default element_access implicit_array_creation", "expression")}
      ${each("implicit_object_creation interpolated_string invocation is is_pattern lambda member_access", "expression")}
      ${each("object_creation parenthesized postfix_unary prefix_unary query range sizeof switch", "expression")}
      ${each("throw tuple typeof with", "expression")}`,
    items: "argument",
    statements: `${common} block ${each("foreach switch try throw using lock yield empty", "statement")}`,
    declarations: "local_declaration_statement",
    governors: `${loops} ${each("foreach using lock", "statement")}`,
  },
  ruby: {
    expressions: `identifier constant instance_variable self nil true false integer float string simple_symbol regex
      array hash range lambda call element_reference scope_resolution binary unary conditional assignment
      operator_assignment parenthesized_statements if unless case while until begin yield return string_array
      symbol_array ${each("if unless while until rescue", "modifier")}`,
    items: "pair splat_argument hash_splat_argument block_argument right_assignment_list",
    sequences: "program body_statement block_body then else do begin ensure",
  },
  php: {
    expressions: `variable_name name qualified_name integer float string encapsed_string boolean null
      anonymous_function arrow_function
      ${each("array_creation assignment augmented_assignment binary cast class_constant_access clone", "expression")}
      ${each("conditional error_suppression function_call match member_access member_call", "expression")}
      ${each("nullsafe_member_access nullsafe_member_call object_creation parenthesized scoped_call", "expression")}
      ${each("scoped_property_access subscript throw unary_op update yield include require", "expression")}
      ${each("include_once require_once", "expression")}`,
    items: "argument array_element_initializer variadic_unpacking",
    statements: `${common} ${each("compound foreach switch try echo unset empty", "statement")}`,
    governors: `${loops} foreach_statement else_clause else_if_clause`,
  },
};

/** Whether `if` and loops take one statement without braces. */
export const hasBareBodies = (language: Language): boolean => grammars[language].governors !== undefined;

const within = (parents: string, field?: string): Rule => ({ inside: { ...anyOf(parents), field } });
const withOperator = (regex: string): Rule => ({ has: { field: "operator", regex: `^(${regex})$` } });
const both = (...rules: Rule[]): Rule => ({ all: rules });

function scriptMisreads(language: Language, expression: Rule): Rule[] {
  const binary = (operator: string): Rule => ({ kind: "binary_expression", ...withOperator(operator) });
  const loosest = anyOf(`arrow_function ${each("assignment augmented_assignment yield", "expression")}`);
  const isAccessed = [
    within("member_expression subscript_expression", "object"),
    within("call_expression", "function"),
  ];
  const operations = anyOf(each("binary ternary unary await", "expression"));
  const postfix = language === "javascript" ? "update" : "update as satisfies";
  const isOperand = [within(each("binary unary await", "expression")), within("ternary_expression", "condition")];
  return [
    both(loosest, { any: [...isOperand, ...isAccessed] }),
    both(anyOf(each(postfix, "expression")), { any: isAccessed }),
    both({ any: [loosest, operations] }, { inside: { regex: "^extends\\b" } }),
    both(anyOf("unary_expression await_expression"), { inside: { ...binary("\\*\\*"), field: "left" } }),
    { ...binary("\\?\\?"), inside: binary("&&|\\|\\|") },
    { ...binary("&&|\\|\\|"), inside: binary("\\?\\?") },
    both(expression, { regex: "^[^(].*(\\?\\.|\\()" }, within("new_expression", "constructor")),
    both(expression, { regex: "^\\{" }, within("arrow_function", "body")),
    both(
      expression,
      { regex: "^(\\{\\s*[^\\s}]|\\{\\s*\\}.|(async\\s+)?function\\b|class\\b)" },
      within("expression_statement"),
    ),
  ];
}

function pythonMisreads(): Rule[] {
  const loosest = anyOf("lambda conditional_expression");
  const takesWalrus = `parenthesized_expression argument_list subscript list set tuple if_statement elif_clause
    while_statement list_comprehension set_comprehension generator_expression`;
  return [
    both(loosest, within("boolean_operator not_operator for_in_clause if_clause")),
    both(loosest, within("conditional_expression"), { precedes: { regex: "^(if|else)$" } }),
    { kind: "named_expression", not: within(takesWalrus) },
    both(anyOf("unary_operator binary_operator await"), within("await")),
    // Where `not` cannot stand, the grammar takes it for a name.
    both(anyOf("call subscript binary_operator"), { regex: "^not\\b" }),
    // The grammar binds ^ more tightly than &, and Python does not.
    { kind: "binary_operator", ...withOperator("\\^"), inside: withOperator("&") },
  ];
}

const comparison: Rule = { kind: "binary_expression", ...withOperator("[=!<>]=|[<>]") };
const otherMisreads: Partial<Record<Language, Rule[]>> = {
  rust: [
    { ...comparison, inside: comparison },
    { kind: "type_cast_expression", precedes: { regex: "^[.?(\\[]" } },
  ],
  php: [both({ kind: "conditional_expression" }, within("conditional_expression"))],
};

export function rulesByRole(language: Language): [Role, Rule][] {
  const { expressions, items, statements, declarations = "", governors, sequences } = grammars[language];
  const expression = anyOf(expressions);
  const rules: [Role, Rule][] = [["expression", expression]];
  if (items) rules.push(["item", anyOf(items)]);
  if (statements) rules.push(["statement", anyOf(`${statements} ${declarations}`)]);
  if (statements && governors) rules.push(["body", both(anyOf(statements), within(governors))]);
  if (sequences) rules.push(["statement", both(expression, within(sequences))]);
  if (isScript(language)) rules.push(["misread", { any: scriptMisreads(language, expression) }]);
  if (otherMisreads[language]) rules.push(["misread", { any: otherMisreads[language] }]);
  if (expressions.includes(markup)) rules.push(["member", both(anyOf(markup), within("jsx_element"))]);
  if (language === "python") {
    rules.push(["member", both(expression, within("parameters lambda_parameters"))]);
    rules.push(["block", anyOf("block")], ["misread", { any: pythonMisreads() }]);
  }
  return rules;
}
