// Files the need given as JSON through the official TypeScript client, follows it
// until it is concluded, and prints the last status. Usage: client.js BINARY NEED
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";

const [command, need] = process.argv.slice(2);
const client = new Client({ name: "typescript-client", version: "1" });
await client.connect(new StdioClientTransport({ command, args: ["mcp"], env: process.env }));

// From here on the client checks each result against its tool's output schema.
await client.listTools();

async function call(name, args) {
  const result = await client.callTool({ name, arguments: args });
  if (result.isError) throw new Error(`${name}: ${result.content[0].text}`);
  return result.structuredContent;
}

const { handoff_id } = await call("find_specialist", JSON.parse(need));
let status;
do {
  await call("wait_for_handoff", { handoff_id, timeout_seconds: 1 });
  status = await call("get_handoff_status", { handoff_id, refresh: true });
} while (status.tracking.state !== "concluded");

await call("get_handoff", { handoff_id });
await call("get_next_actions");
await call("list_match_proposals");
await client.readResource({ uri: `handoffd://handoffs/${handoff_id}` });
const refused = await client.callTool({ name: "find_specialist", arguments: {} });
await client.close();
console.log(JSON.stringify({ status, refused: JSON.parse(refused.content[0].text) }));
