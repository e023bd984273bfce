// Talks to the sample app with the official client, and prints what it saw: client.mjs MODE (URL | COMMAND...)

import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

const [mode, target, ...args] = process.argv.slice(2);
const seen = { asked: [], progress: [] };

const options = { capabilities: { elicitation: { form: {} } }, versionNegotiation: { mode } };
const client = new Client({ name: "tests", version: "1" }, options);
client.setRequestHandler("elicitation/create", ({ params }) => {
  seen.asked.push(params.message);
  if (params.message === "Delete b?") return { action: "decline" };
  return { action: "accept", content: params.message === "Who?" ? { value: "you" } : { confirm: true } };
});
await client.connect(
  args.length
    ? new StdioClientTransport({ command: target, args })
    : new StreamableHTTPClientTransport(new URL(target)),
);

const call = (name, values = {}, more) => client.callTool({ name, arguments: values }, more);
seen.revision = client.getNegotiatedProtocolVersion();
seen.first = (await client.listTools()).tools[0].name;
seen.sum = (await call("add", { x: 1, y: 2 })).structuredContent;
seen.mirrored = (await call("mirrored", { region: "東京", count: 2, dry: true })).content[0].text;
seen.note = (await client.readResource({ uri: "note://a" })).contents[0].text;
seen.approved = (await call("delete", { name: "a" })).content[0].text;
seen.declined = (await call("delete", { name: "b" })).isError;
seen.greeting = (await call("greet")).content[0].text;

const abort = new AbortController();
const onprogress = ({ progress }) => {
  seen.progress.push(progress);
  abort.abort();
};
await call("linger", {}, { onprogress, signal: abort.signal }).catch(() => {});
while (!(await call("events")).structuredContent.result.includes("linger cancelled"));

await client.close();
console.log(JSON.stringify(seen));
