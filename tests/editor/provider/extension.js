// Offers one model through vscode.lm, as Copilot does.
const vscode = require("vscode");

exports.activate = () =>
  vscode.lm.registerLanguageModelChatProvider("tests", {
    provideLanguageModelChatInformation: () => [
      { id: "lent", name: "Lent model", family: "lent", version: "1", maxInputTokens: 9000, maxOutputTokens: 900, capabilities: {} },
    ],
    provideTokenCount: async () => 50,
    async provideLanguageModelChatResponse(_model, _messages, _options, progress) {
      for (const text of ["lent.py\n```\n", "def lent():\n", "    return 1\n", "```\n"]) {
        progress.report(new vscode.LanguageModelTextPart(text));
      }
    },
  });
