/** Chooses the default model, as `%agent setup` does. The key is sent once, and kept nowhere here. */
import type { NotebookPanel } from "@jupyterlab/notebook";
import { Widget } from "@lumino/widgets";

import { evaluate } from "../chat/kernel";
import { add, write } from "../overview/dom";

/** As in jupyter_agent/_setup/choices.py. */
interface Provider {
  id: string;
  title: string;
  models: string[];
  key: "needed" | "optional" | "none";
  needs_address: boolean;
  address: string;
  note: string;
  has_key: boolean;
}

interface Choices {
  model: string;
  providers: Provider[];
}

const MODULE = "__import__('importlib').import_module('jupyter_agent._notebook.setup')";
const OTHER = "";

export class SetupPane extends Widget {
  private readonly current = add(this.node, "p", "setup-current");
  // No <form>, for which a browser would offer to remember the key.
  private readonly fields = add(this.node, "fieldset", "setup-fields");
  private readonly provider = this.field("select", "Provider");
  private readonly note = add(this.fields, "p", "setup-note");
  private readonly address = this.field("input", "Address");
  private readonly model = this.field("select", "Model");
  private readonly name = this.field("input", "Model's name");
  private readonly key = this.field("input", "Key");
  private readonly submit = add(this.fields, "button", "send");
  private readonly told = add(this.node, "div", "setup-told");
  private providers: Provider[] = [];
  private isBusy = false;

  constructor(readonly notebook: NotebookPanel) {
    super();
    this.addClass("ja-overview-setup");
    this.fields.hidden = true;
    this.told.role = "status";
    this.key.type = "password";
    this.address.placeholder = "https://…";
    for (const input of [this.address, this.name, this.key]) {
      Object.assign(input, { autocomplete: "off", spellcheck: false });
      input.addEventListener("keydown", ({ key }) => key === "Enter" && this.submit.click());
    }
    this.provider.addEventListener("change", () => this.showProvider());
    this.model.addEventListener("change", () => this.showModel());
    this.submit.addEventListener("click", () => void this.attempt(() => this.choose()));
    this.load();
  }

  focus(): void {
    this.provider.focus();
  }

  private load(): void {
    write(this.current, "Waiting for the kernel…");
    void this.attempt(async () => {
      const { model, providers } = await this.call<Choices>("choices");
      write(this.current, `The default model is ${model}.`);
      this.providers = providers;
      this.provider.replaceChildren(...providers.map((each) => new Option(each.title, each.id)));
      // The demonstration model is what a new user has come to leave.
      const inUse = providers.find((each) => model.startsWith(`${each.id}:`));
      this.provider.value = (inUse ?? providers[0]!).id;
      this.showProvider(inUse && model);
      this.fields.hidden = false;
    });
  }

  private get chosen(): Provider {
    return this.providers[this.provider.selectedIndex]!;
  }

  private field<Tag extends "input" | "select">(tag: Tag, title: string) {
    const label = add(this.fields, "label", "setup-field");
    write(add(label, "span", "setup-label"), title);
    return add(label, tag, "setup-input");
  }

  private showProvider(inUse?: string): void {
    const { id, note, address, needs_address, models, key, has_key } = this.chosen;
    write(this.note, note);
    this.address.value = address;
    show(this.address, needs_address || address !== "");
    const names = [...new Set([...(inUse ? [inUse] : []), ...models])];
    const options = names.map((each) => new Option(each.replace(`${id}:`, ""), each));
    this.model.replaceChildren(...options, new Option("Another…", OTHER));
    show(this.model, names.length > 0);
    this.name.value = this.key.value = ""; // or one provider's key could go to another
    this.key.placeholder = has_key ? "Leave empty to keep your key" : key === "optional" ? "If it needs one" : "";
    show(this.key, key !== "none");
    write(this.submit, id === "local" ? "Use it" : "Try it and use it");
    this.tell([]);
    this.showModel();
  }

  private showModel(): void {
    show(this.name, this.model.value === OTHER);
  }

  private async choose(): Promise<void> {
    const model = this.model.value || this.name.value;
    const given = [this.chosen.id, model, this.address.value, this.key.value];
    this.tell(["Trying it with one tiny request…"]);
    const { worked, told } = await this.call<{ worked: boolean; told: string[] }>("choose", given);
    if (worked) {
      this.chosen.has_key ||= this.key.value !== "";
      this.key.value = "";
      if (this.chosen.has_key) this.key.placeholder = "Leave empty to keep your key";
      write(this.current, "");
    }
    this.tell(told, worked ? "worked" : "failed");
  }

  private call<T>(name: "choices" | "choose", given: string[] = []): Promise<T> {
    // A list of strings reads the same in JSON and in Python.
    return evaluate<T>(
      this.notebook.sessionContext,
      `${MODULE}.${name}(*${JSON.stringify(given)})`,
    );
  }

  private async attempt(work: () => Promise<void>): Promise<void> {
    if (this.isBusy) return;
    this.isBusy = true;
    this.submit.ariaDisabled = "true";
    try {
      await work();
    } catch (error) {
      if (this.fields.hidden) write(this.current, "");
      this.tell([(error as Error).message], "failed");
    } finally {
      this.isBusy = false;
      this.submit.ariaDisabled = "false";
    }
  }

  private tell(lines: string[], outcome = ""): void {
    this.told.replaceChildren();
    this.told.dataset.outcome = outcome;
    for (const line of lines) write(add(this.told, "p", "setup-line"), line);
  }
}

function show(control: HTMLElement, isShown: boolean): void {
  control.parentElement!.hidden = !isShown;
}
