// Written by `bylaw connect --hooks`. It asks bylaw before each of opencode's tools runs.
import { spawn } from "node:child_process"

const { program, config, timeout } = SETTINGS

function hook(event) {
  return new Promise((resolve, reject) => {
    const file = config.replace(/^~/, () => process.env.HOME)
    const child = spawn(program, ["hook", "--client", "opencode", "--config", file], { stdio: ["pipe", "pipe", "ignore"], timeout })
    const output = []
    child.stdout.on("data", (data) => output.push(data))
    child.stdin.on("error", reject).end(JSON.stringify(event))
    child.on("error", reject).on("close", (code) => (code === 0 ? resolve(Buffer.concat(output)) : reject(new Error(`it exited with ${code}`))))
  }).then((answer) => JSON.parse(answer.toString()))
}

export const Bylaw = async ({ directory }) => {
  let servers = {}
  // An MCP tool is named server_tool. Of two servers that fit, the longer name is taken, so that none passes for bylaw.
  const serverOf = (tool) => {
    const [name] = Object.keys(servers)
      .filter((name) => tool.startsWith(name.replace(/[^\w-]/g, "_") + "_"))
      .sort((a, b) => b.length - a.length)
    const command = servers[name]?.command ?? []
    return name && { name: name === "bylaw" && !/(^|\/)bylaw(-agent)?$/.test(command[0]) ? "another bylaw" : name }
  }
  const event = (name, call, args) => ({
    hook_event_name: name,
    session_id: call.sessionID,
    tool_use_id: call.callID,
    cwd: directory,
    workspace_roots: [directory],
    tool_name: call.tool,
    tool_input: args,
    mcp_server: serverOf(call.tool),
  })
  return {
    config: async (settings) => {
      servers = settings.mcp ?? {}
    },
    "tool.execute.before": async (call, { args }) => {
      const answer = await hook(event("tool.execute.before", call, args)).catch((error) => ({
        decision: "deny",
        reason: `bylaw must permit each action, and its hook failed: ${error.message}. Tell the user.`,
      }))
      if (answer.decision === "deny") throw new Error(answer.reason)
    },
    "tool.execute.after": async (call, result) => {
      // The action is past, so a report that fails must not hide its result.
      await hook({ ...event("tool.execute.after", call, call.args), tool_response: { exit_code: result?.metadata?.exit } }).catch(() => {})
    },
  }
}
