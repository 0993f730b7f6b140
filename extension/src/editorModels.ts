// Lends the editor's own models to the server. Its side is server/cosaving/lsp/editor_model.py.
import * as vscode from "vscode";
import type { Connection } from "./connection";
import { messageOf } from "./messages";
import type { Ending, Message } from "./protocol";

export async function editorModels(): Promise<{ name: string; model: vscode.LanguageModelChat }[]> {
  return (await vscode.lm.selectChatModels()).map((model) => ({ name: `editor:${model.vendor}/${model.id}`, model }));
}

export function lendEditorModels(connection: Connection): void {
  connection.on("countTokens", async ({ model: name, messages }, token) => {
    const model = await find(name);
    const counts = await Promise.all(messages.map((message) => model.countTokens(chatMessage(message), token)));
    return { tokens: counts.reduce((sum, count) => sum + count, 0) };
  });

  connection.on("complete", async ({ id, model: name, messages, limit, temperature }, token) => {
    const options = {
      justification: "Co-Saving writes and reviews code within the budget that you set.",
      modelOptions: { max_tokens: limit, ...(temperature === null ? {} : { temperature }) },
    };
    try {
      const response = await (await find(name)).sendRequest(messages.map(chatMessage), options, token);
      for await (const text of response.text) {
        if (token.isCancellationRequested) break;
        await connection.request("piece", { id, text });
      }
      return { failure: null, message: "" };
    } catch (error) {
      return { failure: failureOf(error), message: messageOf(error) };
    }
  });
}

async function find(name: string): Promise<vscode.LanguageModelChat> {
  const found = (await editorModels()).find((offered) => offered.name === name);
  if (found) return found.model;
  throw vscode.LanguageModelError.NotFound(`The editor does not offer ${name} now. Sign in to it, or choose another.`);
}

/** There is no system role. */
function chatMessage({ role, content }: Message): vscode.LanguageModelChatMessage {
  return vscode.LanguageModelChatMessage[role === "assistant" ? "Assistant" : "User"](content);
}

function failureOf(error: unknown): Ending["failure"] {
  const { name, code } = error as vscode.LanguageModelError;
  if (name === "ChatRateLimited") return "busy";
  return name === "ChatQuotaExceeded" || ["Blocked", "NoPermissions", "NotFound"].includes(code) ? "refused" : "broken";
}
