// One session of the official TypeScript client. It answers every question with the city Kyoto.
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

const { command: [command, ...args], calls } = JSON.parse(process.argv[2]);
const client = new Client({ name: "tests", version: "1" }, { capabilities: { elicitation: { form: {} } } });
const errors = [];
client.onerror = (error) => errors.push(String(error));
client.setRequestHandler("elicitation/create", () => ({ action: "accept", content: { city: "京都" } }));
await client.connect(new StdioClientTransport({ command, args, env: process.env }));

const { tools } = await client.listTools();
const texts = [];
for (const [name, values] of calls) {
  texts.push((await client.callTool({ name, arguments: values })).content[0].text);
}
await client.close();
console.log(JSON.stringify({ tools: Object.fromEntries(tools.map((tool) => [tool.name, tool])), texts, errors }));
