// Prints the request that waits for an answer, or sends an answer and prints the next request.
import { request } from "node:http";
import { text } from "node:stream/consumers";
import { fileURLToPath } from "node:url";

const args = process.argv.slice(2);
const input = args[0] === "answer" ? await text(process.stdin) : "";
const socketPath = fileURLToPath(new URL("socket", import.meta.url));

request({ socketPath, method: "POST", agent: false }, async (response) => {
  console.log(await text(response));
  process.exitCode = response.statusCode === 200 ? 0 : 1;
})
  .on("error", (error) => {
    console.log(`The agent is no longer running (${error.code}). Stop here, and say so.`);
    process.exitCode = 1;
  })
  .end(JSON.stringify({ args, input }));
