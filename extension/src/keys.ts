// API keys in SecretStorage, each under the endpoint that it was entered for.
import * as vscode from "vscode";
import { answered } from "./messages";

export class Keys {
  constructor(private readonly secrets: vscode.SecretStorage) {}

  async of(endpoint: string): Promise<string> {
    return (await this.all())[endpoint] ?? "";
  }

  async store(endpoint: string, key: string | undefined): Promise<void> {
    await this.secrets.store("keys", JSON.stringify({ ...(await this.all()), [endpoint]: key }));
  }

  async forget(): Promise<void> {
    const endpoints = Object.keys(await this.all());
    if (!endpoints.length) throw new Error("No API key is stored.");
    const placeHolder = "Forget the key of which endpoint?";
    await this.store(await answered(vscode.window.showQuickPick(endpoints, { placeHolder })), undefined);
  }

  private async all(): Promise<Record<string, string>> {
    return JSON.parse((await this.secrets.get("keys")) ?? "{}");
  }
}
