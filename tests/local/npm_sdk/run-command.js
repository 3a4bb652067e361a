// Usage: node run-command.js RUNTIME_ARN sigv4|bearer COMMAND
// Types COMMAND into a new shell and prints the output and exit code as JSON.
import { RuntimeClient, ShellChannel } from "bedrock-agentcore/runtime";

const [runtimeArn, method, command] = process.argv.slice(2);
const bearerToken = process.env.AGENTCORE_TUI_BEARER_TOKEN;
const auth = method === "bearer" ? { type: "oauth", bearerToken } : "sigv4";

const client = new RuntimeClient({ region: process.env.AWS_REGION });
const shell = await client.openShell({ runtimeArn, auth });
await shell.resize(101, 31);
await shell.send(`${command}\n`);

let output = "";
for await (const frame of shell) {
  if (frame.channel === ShellChannel.STDOUT) output += frame.text;
}
console.log(JSON.stringify({ output, exitCode: shell.exitCode }));
await shell.close();
