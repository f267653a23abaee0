// Reads an answer in the format of brief.md. It is not XML: a value stands as it is, with nothing escaped.

const format = `An answer is either <final>your message</final>, or one or more of:
<call name="TOOL">
<arg name="PARAMETER">value</arg>
</call>`;

function valueFor(text, schema, label) {
  if (schema?.type === "string") return text;
  try {
    return JSON.parse(text);
  } catch (error) {
    const mayBeString = !schema?.type || schema.type.includes("string");
    if (mayBeString) return text;
    throw new Error(`${label} has the type ${schema.type}, so write it as JSON: ${error.message}`);
  }
}

/** The final text, or a list of `{ tool, input }`. `tools` are the request's definitions. Throws if it is malformed. */
export function parseAnswer(answer, tools) {
  let rest = answer.trim();
  const final = /^<final>(.*)<\/final>$/s.exec(rest)?.[1].trim();
  if (final) return final;

  function take(pattern) {
    const match = pattern.exec(rest);
    if (match) rest = rest.slice(match[0].length).trimStart();
    return match;
  }
  function expected(what) {
    const place = rest ? JSON.stringify(rest.slice(0, 80)) : "the end";
    return new Error(`Expected ${what} at ${place}.\n${format}`);
  }

  const calls = [];
  do {
    const tool = take(/^<call name="([^"]+)">/)?.[1];
    if (!tool) throw expected('<call name="TOOL">');
    const schemas = tools.find((each) => each.function.name === tool)?.function.parameters?.properties;
    const input = {};
    while (!take(/^<\/call>/)) {
      // A value may hold </arg> itself, unless another tag of this format follows it.
      const arg = take(/^<arg name="([^"]+)">(.*?)<\/arg>(?=\s*(?:<arg name=|<\/call>|<call name=|$))/s);
      if (!arg) throw expected('<arg name="PARAMETER">value</arg> or </call>');
      const [, name, text] = arg;
      if (/^<arg name="/m.test(text)) throw new Error(`${name} of ${tool} lacks its </arg>.`);
      if (Object.hasOwn(input, name)) throw new Error(`${name} of ${tool} is given twice.`);
      input[name] = valueFor(text, schemas?.[name], `${name} of ${tool}`);
    }
    calls.push({ tool, input });
  } while (rest);
  return calls;
}
